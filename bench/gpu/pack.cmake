# Writes BUILD/infer-gpu-pack.tar.xz, with all that `check` needs but the toolkit and PyTorch.
cmake_minimum_required(VERSION 3.25)
include(${SOURCE}/cmake/bundle.cmake)

set(name infer-gpu-pack)
set(pack ${BUILD}/${name})
file(REMOVE_RECURSE ${pack})
foreach(component IN ITEMS plugins command)
  execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --prefix ${pack} --component ${component}
    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
endforeach()

function(add_binary file folder)
  file(COPY ${file} DESTINATION ${pack}/${folder})
  cmake_path(GET file FILENAME copy)
  bundle(${file} ${pack}/${folder}/${copy} ${pack}/lib)
endfunction()
# The tests need the library that hides nothing, and it serves the command too.
add_binary(${LIBRARY} lib)
add_binary(${TESTS} bin)

set(here ${CMAKE_CURRENT_LIST_DIR})
file(COPY ${here}/check ${here}/contestants.py ${here}/race_pytorch.py ${SOURCE}/models/digits.onnx
  DESTINATION ${pack})
file(COPY ${BUILD}/gpu-graphs/ DESTINATION ${pack}/graphs)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cJf ${name}.tar.xz ${name}
  WORKING_DIRECTORY ${BUILD} COMMAND_ERROR_IS_FATAL ANY)

file(SIZE ${pack}.tar.xz bytes)
math(EXPR mebibytes "${bytes} >> 20")
if(mebibytes GREATER_EQUAL 60)
  message(FATAL_ERROR "The pack has ${mebibytes} MiB, and must stay under 60")
endif()
message(STATUS "Wrote ${pack}.tar.xz, of ${mebibytes} MiB")
