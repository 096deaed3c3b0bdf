# Fails if LIBRARY exports too much or too little, or if PROGRAM uses more than its public API.
cmake_minimum_required(VERSION 3.25)

function(read_symbols result)
  execute_process(COMMAND ${NM} --dynamic --demangle ${ARGN}
    OUTPUT_VARIABLE ${result} COMMAND_ERROR_IS_FATAL ANY)
  return(PROPAGATE ${result})
endfunction()

read_symbols(exports --defined-only ${LIBRARY})
foreach(wanted
    "infer::Model::load[^\n]*@INFER_0" "infer::Tensor::clone[^\n]*@INFER_0"
    "infer::to_string[^(]*.std::vector<long[^\n]*@INFER_0" "infer::Job::heap[^\n]*@INFER_PRIVATE"
    "infer::Conv::kName@@INFER_PRIVATE" "infer::patterns::call[^\n]*@INFER_PRIVATE")
  if(NOT exports MATCHES "${wanted}")
    message(SEND_ERROR "Nothing is exported that matches ${wanted}")
  endif()
endforeach()
foreach(unwanted "google::" "onnx::" "hwy::" "dnnl" "infer::cpu" "Executor" "read_npy" "::Impl"
    "infer::(Dim|Value|Graph)[^A-Za-z][^\n]*@INFER_0" " [A-Za-z] std::")
  if(exports MATCHES "[^\n]*${unwanted}[^\n]*")
    message(SEND_ERROR "This is exported: ${CMAKE_MATCH_0}")
  endif()
endforeach()

read_symbols(imports --undefined-only ${PROGRAM})
if(imports MATCHES "[^\n]*@INFER_PRIVATE")
  message(SEND_ERROR "The command uses ${CMAKE_MATCH_0}")
endif()
