find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(conformance)
add_subdirectory(fuzz)
if(INFER_PYTHON)
  add_subdirectory(python)
  add_subdirectory(files)
endif()
if(INFER_PYTHON AND INFER_INSTALL AND INFER_SHARED)
  add_subdirectory(docs)
endif()

# The library once more, with nothing hidden. It has the same soname, so a plugin that the tests
# load binds to it, and a link beside it leads to the plugins.
infer_add_library(infer_internals EXPORT_ALL)
set_target_properties(infer_internals PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(CREATE_LINK ../lib/infer ${CMAKE_CURRENT_BINARY_DIR}/infer SYMBOLIC)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/tests/(conformance|devices|fuzz|neon|package)/")
add_executable(infer_tests ${sources})
# Tests are many and quick, so the time to compile them matters more than the time to run them.
target_compile_options(infer_tests PRIVATE -O1)
target_include_directories(infer_tests PRIVATE ${PROJECT_SOURCE_DIR}/src .)
target_compile_definitions(infer_tests PRIVATE
  INFER_SOURCE_DIR="${PROJECT_SOURCE_DIR}" INFER_PROGRAM="$<TARGET_FILE:infer>")
target_link_libraries(infer_tests PRIVATE
  infer_internals ONNX::onnx protobuf::libprotobuf hwy::hwy
  nlohmann_json::nlohmann_json GTest::gmock_main)
add_dependencies(infer_tests infer)
if(INFER_SHARED)
  add_subdirectory(devices)
  add_subdirectory(package)
endif()
gtest_discover_tests(infer_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)

add_test(NAME Layers.IncludeOnlyWhatTheyMay
  COMMAND ${CMAKE_COMMAND} -DSRC=${PROJECT_SOURCE_DIR}/src
          -P ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.cmake)

# Users compile the public headers with their own compiler, which may be as old as this one.
find_program(OLDEST_CXX g++-12)
if(OLDEST_CXX)
  file(GLOB public_folders ${PROJECT_SOURCE_DIR}/src/*/include)
  file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*/include/infer/*.h)
  list(TRANSFORM public_folders PREPEND -I)
  foreach(header IN LISTS public_headers)
    cmake_path(GET header STEM name)
    add_test(NAME PublicHeaders.CompileAloneWithGcc12/${name}
      COMMAND ${OLDEST_CXX} -std=c++20 -Wall -Wextra -Wpedantic -Werror -fsyntax-only
              ${public_folders} -include ${header} -x c++ /dev/null)
  endforeach()
endif()
