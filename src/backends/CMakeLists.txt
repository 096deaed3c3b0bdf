# The GPU plugins. Each is built if what it needs is found.

option(INFER_OPENCL "Build the OpenCL plugin, if OpenCL and CLBlast are found" ON)
option(INFER_CUDA "Build the CUDA plugin, if the CUDA toolkit and cuDNN are found" ON)

# The sources of a folder but for its plugin.cc, as the target infer_<folder>_code.
function(add_gpu_code folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/plugin\\.cc$")
  add_library(infer_${folder}_code OBJECT EXCLUDE_FROM_ALL ${sources})
  target_include_directories(infer_${folder}_code PUBLIC
    ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/core/include)
  target_link_libraries(infer_${folder}_code PUBLIC absl::inlined_vector ${ARGN})
endfunction()

function(add_gpu_plugin name)
  add_gpu_code(${name} ${ARGN})
  infer_add_plugin(${name} ${name}/plugin.cc)
  target_link_libraries(infer_${name} PRIVATE infer_${name}_code infer_gpu_code)
  add_dependencies(infer_plugins infer_${name})
endfunction()

add_gpu_code(gpu)

if(INFER_OPENCL)
  find_package(OpenCL GLOBAL)
  find_library(CLBLAST_LIBRARY clblast)
  if(OpenCL_FOUND AND CLBLAST_LIBRARY)
    add_gpu_plugin(opencl OpenCL::OpenCL ${CLBLAST_LIBRARY})
  endif()
endif()

if(INFER_CUDA)
  find_package(CUDAToolkit 13 GLOBAL)
endif()
if(INFER_CUDA AND CUDAToolkit_FOUND)
  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(CUDNN_LIBRARY cudnn HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(CUDNN_INCLUDE_DIR)
    # Its fused attention is the newest thing that the plugin uses.
    file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h has_attention REGEX OPERATION_SDPA_FWD_DESCRIPTOR)
  endif()
  if(has_attention AND CUDNN_LIBRARY)
    add_gpu_plugin(cuda CUDA::cuda_driver CUDA::nvrtc CUDA::cublasLt ${CUDNN_LIBRARY})
    target_include_directories(infer_cuda_code SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
    cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
    set_property(TARGET infer_cuda APPEND PROPERTY
      INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR} ${cudnn_folder})
  else()
    message(STATUS "The CUDA plugin is left out, since cuDNN 9.13 or later was not found")
  endif()
endif()
