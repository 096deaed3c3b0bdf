# How the layers of src/ become the library, and how plugins are built against it.

# The files of src/ that a plugin may use: their headers are installed and their symbols exported.
set(INFER_PLUGIN_INTERFACE
  "/(core|ops)/[^/]+$|/(optim/(channels_last|pattern|rule|target)|backends/(device|plugin))\\.")

# A plugin is loaded only if it was compiled with these same headers.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.h)
list(FILTER headers INCLUDE REGEX "${INFER_PLUGIN_INTERFACE}|/core/include/")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(digest "")
foreach(header IN LISTS headers)
  file(SHA1 ${header} part)
  string(SHA1 digest "${digest}${part}")
endforeach()
set(INFER_PLUGIN_DEFINITION INFER_PLUGIN_VERSION="${digest}")

# With EXPORT_ALL, a shared library hides nothing.
function(infer_add_library target)
  cmake_parse_arguments(arg EXPORT_ALL "" "" ${ARGN})
  get_property(objects GLOBAL PROPERTY INFER_LAYERS)
  list(TRANSFORM objects REPLACE ".+" "$<TARGET_OBJECTS:\\0>")

  if(INFER_SHARED)
    add_library(${target} SHARED ${objects})
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
    set(generator ${PROJECT_SOURCE_DIR}/cmake/exports.cmake)
    add_custom_command(OUTPUT ${script} DEPENDS ${objects} ${generator} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DOBJECTS=${objects}"
              -DSRC=${PROJECT_SOURCE_DIR}/src -DPLUGIN_INTERFACE=${INFER_PLUGIN_INTERFACE}
              -DEXPORT_ALL=${arg_EXPORT_ALL} -DOUTPUT=${script} -P ${generator})
    target_sources(${target} PRIVATE ${script})
    set_property(TARGET ${target} PROPERTY LINK_DEPENDS ${script})
    # Calls within the library go straight to their target, and not through the PLT.
    target_link_options(${target} PRIVATE
      LINKER:--version-script=${script},-Bsymbolic-functions,--no-undefined)
  else()
    add_library(${target} STATIC ${objects})
    target_link_options(${target} INTERFACE LINKER:--exclude-libs=libinfer.a)
  endif()

  set_target_properties(${target} PROPERTIES OUTPUT_NAME infer EXPORT_NAME infer
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/core/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/api/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src/c/include>)
  target_link_libraries(${target} PRIVATE Threads::Threads ${CMAKE_DL_LIBS} absl::inlined_vector
    ONNX::onnx protobuf::libprotobuf libzip::zip utf8proc::utf8proc re2::re2 hwy::hwy DNNL::dnnl)
endfunction()

# A back-end plugin: the target `infer_<name>`, which is the module `infer/<name>.so` beside the
# library. It needs INFER_SHARED.
function(infer_add_plugin name)
  add_library(infer_${name} MODULE ${ARGN})
  target_include_directories(infer_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(infer_${name} PRIVATE infer::infer absl::inlined_vector)
  target_compile_definitions(infer_${name} PRIVATE ${INFER_PLUGIN_DEFINITION})
  target_link_options(infer_${name} PRIVATE LINKER:-Bsymbolic-functions,--no-undefined)
  set_target_properties(infer_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/infer)
  infer_install(infer_${name} ${CMAKE_INSTALL_LIBDIR}/infer plugins)
endfunction()
