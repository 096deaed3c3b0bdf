add_test(NAME Library.ExportsOnlyItsInterfaces
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DLIBRARY=$<TARGET_FILE:infer_library>
          -DPROGRAM=$<TARGET_FILE:infer> -P ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.cmake)

# What plugin_test.cc loads.
add_library(probe_plugin MODULE probe_plugin.cc)
target_include_directories(probe_plugin PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(probe_plugin PRIVATE infer::infer)
target_link_options(probe_plugin PRIVATE LINKER:--no-undefined)
set_target_properties(probe_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_sources(infer_tests PRIVATE plugin_test.cc)
set_source_files_properties(plugin_test.cc TARGET_DIRECTORY infer_tests PROPERTIES
  COMPILE_DEFINITIONS PROBE_PLUGIN="$<TARGET_FILE:probe_plugin>")
add_dependencies(infer_tests probe_plugin)
