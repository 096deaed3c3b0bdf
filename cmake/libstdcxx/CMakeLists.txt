# libinfer-cxx.so, which installed binaries name in the place of libstdc++. It loads the system's,
# which may be as old as GCC 12's, and adds the few newer symbols that they use.

# Floats are printed by too much code to write again, so it comes from the compiler's archive.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
  OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
add_custom_command(OUTPUT floating_to_chars.o COMMAND ${CMAKE_AR} x ${archive} floating_to_chars.o)

# The loader looks here for every version that a binary names, even where the symbols lie elsewhere.
foreach(n RANGE 1 30)
  string(APPEND older_versions "GLIBCXX_3.4.${n} {};\n")
endforeach()
foreach(n RANGE 1 13)
  string(APPEND older_versions "CXXABI_1.3.${n} {};\n")
endforeach()
configure_file(supplement.map.in supplement.map @ONLY)
set(script ${CMAKE_CURRENT_BINARY_DIR}/supplement.map)

add_library(infer_cxx SHARED supplement.cc floating_to_chars.o)
target_link_options(infer_cxx PRIVATE LINKER:--version-script=${script},--gc-sections)
set_target_properties(infer_cxx PROPERTIES OUTPUT_NAME infer-cxx LINK_DEPENDS ${script}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
