# INFER_SANITIZE builds with AddressSanitizer, UBSan, assertions and libFuzzer's coverage. It needs
# Clang. AddressSanitizer or a crash finds most of what the checks left out would, and they slow the
# build greatly.
add_compile_options(-fno-sanitize=function,null,object-size,pointer-overflow,vptr
                    -fsanitize-address-outline-instrumentation
                    -fno-sanitize-coverage=indirect-calls,stack-depth,trace-cmp)
set(CMAKE_CXX_FLAGS_RELEASE "-fsanitize=address,undefined,fuzzer-no-link -O1 -gline-tables-only -w")
# NDEBUG_SANITIZER keeps Abseil's tables as protobuf was compiled with them.
add_compile_definitions(_GLIBCXX_ASSERTIONS NDEBUG_SANITIZER HWY_IS_DEBUG_BUILD=0)
# With a shared runtime, the library can take the place of the ordinary one under any program.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-resource-dir
  OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
add_link_options(-shared-libsan LINKER:-rpath,${resources}/lib/linux)
set(CMAKE_NM nm)

function(infer_shorten_sanitized_build)
  foreach(layer IN ITEMS core ops loaders optim backends runtime api)
    target_precompile_headers(infer_${layer} PRIVATE
      <algorithm> <cmath> <map> <numeric> ${PROJECT_SOURCE_DIR}/src/core/graph.h)
  endforeach()
  # The kernels are compiled for this machine's best instruction set alone.
  target_compile_options(infer_backends PRIVATE
    -march=native -ffp-contract=off -DHWY_COMPILE_ONLY_STATIC)
endfunction()
cmake_language(DEFER CALL infer_shorten_sanitized_build)
