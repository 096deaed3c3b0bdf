# One target a folder. A folder may use only the folders that it is linked to here.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  # These are plugins, made with `infer_add_plugin`.
  list(FILTER sources EXCLUDE REGEX "/backends/(gpu|cuda|opencl)/")
  add_library(infer_${name} OBJECT ${sources})
  target_include_directories(infer_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(infer_${name} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY INFER_LAYERS infer_${name})
endfunction()

add_layer(core PUBLIC absl::inlined_vector Threads::Threads)
add_layer(ops PUBLIC infer_core PRIVATE re2::re2)
add_layer(loaders PUBLIC infer_ops
  PRIVATE ONNX::onnx protobuf::libprotobuf libzip::zip utf8proc::utf8proc)
add_layer(optim PUBLIC infer_ops)
add_layer(backends PUBLIC infer_optim PRIVATE hwy::hwy DNNL::dnnl)
add_layer(runtime PUBLIC infer_backends)
add_layer(api PUBLIC infer_core PRIVATE infer_loaders infer_runtime nlohmann_json::nlohmann_json)
add_layer(c PRIVATE infer_api)
target_include_directories(infer_core PUBLIC core/include)
target_include_directories(infer_api PUBLIC api/include)
target_include_directories(infer_c PUBLIC c/include)
target_compile_definitions(infer_c PRIVATE INFER_VERSION="${PROJECT_VERSION}")
# For `#pragma omp simd`, which needs no OpenMP library.
target_compile_options(infer_core PRIVATE -fopenmp-simd)

infer_add_library(infer_library)
add_library(infer::infer ALIAS infer_library)
infer_install_library(infer_library)

add_custom_target(infer_plugins)
if(INFER_SHARED)
  set_source_files_properties(backends/plugins.cc PROPERTIES
    COMPILE_DEFINITIONS ${INFER_PLUGIN_DEFINITION})
  add_subdirectory(backends)
endif()

# The page of `to_html`, with its style and script, as one string in a header.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  api/page/page.css api/page/page.html api/page/page.js)
file(READ api/page/page.css style)
file(READ api/page/page.js script)
file(READ api/page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT generated/page.h @ONLY
  CONTENT "inline constexpr const char* kPage = R\"page(@page@)page\";")
set_source_files_properties(api/html.cc PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

add_subdirectory(cli)
if(INFER_PYTHON)
  add_subdirectory(python)
endif()
