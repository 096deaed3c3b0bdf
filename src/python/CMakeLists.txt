find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy GLOBAL)
find_package(nanobind REQUIRED HINTS ${Python_SITELIB}/nanobind/cmake)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(infer_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(infer_python PRIVATE infer::infer Python::NumPy)
# The linter reads that list, and nanobind's own sources are not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(infer_python PROPERTIES
  OUTPUT_NAME infer LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)
