file(GLOB media_sources CONFIGURE_DEPENDS media/*.cc)
add_library(infer_media MODULE ${media_sources})
foreach(name IN ITEMS png16 turbojpeg exif sndfile soxr)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  target_link_libraries(infer_media PRIVATE ${${name}_LIBRARY})
endforeach()
set_target_properties(infer_media PROPERTIES OUTPUT_NAME infer-media CXX_VISIBILITY_PRESET hidden)
infer_install(infer_media ${CMAKE_INSTALL_LIBDIR} command)

# The file formats are a library, so that a fuzz target can link them.
file(GLOB file_sources CONFIGURE_DEPENDS files/*.cc generate.cc summary.cc words.cc)
add_library(infer_files STATIC ${file_sources})
target_include_directories(infer_files PUBLIC .)
target_link_libraries(infer_files PUBLIC
  infer::infer nlohmann_json::nlohmann_json utf8proc::utf8proc ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(REMOVE_ITEM sources ${file_sources})
add_executable(infer ${sources})
target_link_libraries(infer PRIVATE infer_files CLI11::CLI11)
# The module is found along the command's run path.
add_dependencies(infer infer_media)
set_target_properties(infer PROPERTIES BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set_source_files_properties(options.cc PROPERTIES
  COMPILE_DEFINITIONS INFER_VERSION="${PROJECT_VERSION}")
infer_install(infer ${CMAKE_INSTALL_BINDIR} command)
