# The kernel tests, cross-compiled for AArch64 by `make test-neon`. It builds only the folders that
# they need, and leaves out oneDNN and RE2, which are not ours to test.
cmake_minimum_required(VERSION 3.25)
project(infer_neon LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1)

find_package(hwy REQUIRED)
add_subdirectory(${GOOGLETEST} googletest EXCLUDE_FROM_ALL)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
set(patterns core/*.cc ops/*.cc optim/*.cc backends/*.cc runtime/*.cc)
list(TRANSFORM patterns PREPEND ${root}src/)
file(GLOB_RECURSE engine CONFIGURE_DEPENDS ${patterns})
list(FILTER engine EXCLUDE REGEX "/(onednn|onednn_bytes|onednn_conv|regex)\\.cc$")
list(FILTER engine EXCLUDE REGEX "/backends/(gpu|cuda|opencl)/")
add_library(engine STATIC ${engine} without_onednn.cc)
target_include_directories(engine PUBLIC ${root}src ${root}src/core/include)
target_compile_options(engine PUBLIC
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare -fopenmp-simd)
target_link_libraries(engine PUBLIC hwy::hwy)

file(GLOB tests CONFIGURE_DEPENDS ${root}tests/backends/*.cc)
set(support graphs.cc kernels.cc tensors.cc)
list(TRANSFORM support PREPEND ${root}tests/support/)
add_executable(kernel_tests ${tests} ${support})
target_include_directories(kernel_tests PRIVATE ${root}tests)
target_compile_options(kernel_tests PRIVATE -O0)
target_link_libraries(kernel_tests PRIVATE engine gmock_main)
