file(GLOB media_sources CONFIGURE_DEPENDS media/*.cc)
add_library(infer_media MODULE ${media_sources})
foreach(name IN ITEMS png16 turbojpeg exif sndfile soxr)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(infer_media PRIVATE ${${name}_LIBRARY})
endforeach()
set_target_properties(infer_media PROPERTIES OUTPUT_NAME infer-media CXX_VISIBILITY_PRESET hidden)
infer_install(infer_media ${CMAKE_INSTALL_LIBDIR} command)

file(GLOB sources CONFIGURE_DEPENDS *.cc files/*.cc)
add_executable(infer ${sources})
target_include_directories(infer PRIVATE .)
target_link_libraries(infer PRIVATE
  infer::infer CLI11::CLI11 nlohmann_json::nlohmann_json utf8proc::utf8proc ${CMAKE_DL_LIBS})
# The module is found along the command's run path.
add_dependencies(infer infer_media)
set_target_properties(infer PROPERTIES BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set_source_files_properties(options.cc PROPERTIES
  COMPILE_DEFINITIONS INFER_VERSION="${PROJECT_VERSION}")
infer_install(infer ${CMAKE_INSTALL_BINDIR} command)
