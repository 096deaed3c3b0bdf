# Each program here runs as one test, since a new process loads its kernels anew.

set(support graphs.cc onnx_text.cc tensors.cc)
list(TRANSFORM support PREPEND ../support/)
add_library(device_support OBJECT ${support})
target_compile_options(device_support PUBLIC -O1)
target_include_directories(device_support PUBLIC ${PROJECT_SOURCE_DIR}/src ..)
target_link_libraries(device_support PUBLIC
  infer_internals absl::inlined_vector ONNX::onnx protobuf::libprotobuf GTest::gmock_main)

# The cache holds the text of each kernel, which NVRTC is then given.
set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels)
set(environment INFER_CACHE_DIR=${kernels} POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl)
add_test(NAME Devices.ForgetOldKernels COMMAND ${CMAKE_COMMAND} -E rm -rf ${kernels})
set_tests_properties(Devices.ForgetOldKernels PROPERTIES FIXTURES_SETUP empty_cache)

# What every device must pass.
add_executable(device_tests api_test.cc fixture.cc operators_test.cc products_test.cc runs_test.cc)
target_link_libraries(device_tests PRIVATE device_support)
add_dependencies(device_tests infer_plugins)
add_test(NAME Devices.Suite COMMAND device_tests)
set_tests_properties(Devices.Suite PROPERTIES
  ENVIRONMENT "${environment}" FIXTURES_REQUIRED empty_cache FIXTURES_SETUP kernels TIMEOUT 900)

if(TARGET infer_opencl)
  # Without this, the suite would pass on the CPU alone.
  add_test(NAME Devices.OpenClIsPresent COMMAND infer devices)
  set_tests_properties(Devices.OpenClIsPresent PROPERTIES PASS_REGULAR_EXPRESSION "opencl:0")

  add_executable(driver_tests driver_test.cc)
  target_link_libraries(driver_tests PRIVATE infer_opencl_code infer_gpu_code device_support)
  add_test(NAME Devices.WhatDriversShare COMMAND driver_tests)
  set_tests_properties(Devices.WhatDriversShare PROPERTIES
    ENVIRONMENT "${environment}" FIXTURES_REQUIRED empty_cache FIXTURES_SETUP kernels TIMEOUT 300)
endif()

if(TARGET infer_cuda AND TARGET infer_opencl)
  add_executable(compile_for_cuda
    compile_for_cuda.cc ${PROJECT_SOURCE_DIR}/src/backends/cuda/compiler.cc)
  target_include_directories(compile_for_cuda PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(compile_for_cuda PRIVATE infer::infer CUDA::nvrtc)
  add_test(NAME Devices.KernelsCompileForCuda COMMAND compile_for_cuda ${kernels})
  set_tests_properties(Devices.KernelsCompileForCuda PROPERTIES FIXTURES_REQUIRED kernels)
endif()

if(INFER_INSTALL)
  add_test(NAME Devices.ExamplePluginRunsAModel
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_example_plugin ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
            -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -Dabsl_DIR=${absl_DIR}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(Devices.ExamplePluginRunsAModel PROPERTIES TIMEOUT 300)
endif()

if(TARGET infer_cuda AND INFER_INSTALL AND INFER_BUNDLE)
  add_custom_target(gpu_pack VERBATIM DEPENDS device_tests infer infer_cuda
    COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR}
            -DPATCHELF=${PATCHELF} -DNM=${CMAKE_NM} -DSOURCES=${INFER_DEPENDENCY_DIR}
            -DCXX_SUPPLEMENT=$<TARGET_FILE:infer_cxx> -DLIBRARY=$<TARGET_FILE:infer_internals>
            -DTESTS=$<TARGET_FILE:device_tests> -P ${PROJECT_SOURCE_DIR}/bench/gpu/pack.cmake)
endif()
