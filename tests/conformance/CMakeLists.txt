find_package(Python REQUIRED COMPONENTS Interpreter)
set(cli ${PROJECT_SOURCE_DIR}/src/cli)

# Outputs are compared as `infer run --expect` compares them.
add_executable(infer_conformance main.cc ${cli}/expect.cc)
target_include_directories(infer_conformance PRIVATE ${cli})
target_compile_definitions(infer_conformance PRIVATE
  ONNX_TEST_DATA="${Python_SITELIB}/onnx/backend/test/data"
  KNOWN_FAILURES="${CMAKE_CURRENT_SOURCE_DIR}/known_failures.txt")
target_link_libraries(infer_conformance PRIVATE infer::infer)

add_test(NAME Conformance.OnnxBackendTests COMMAND infer_conformance)
