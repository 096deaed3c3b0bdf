# Run on installing: gives a binary its own copies of the libraries that it needs from SOURCES.
#
# The copies get new sonames, since a process may already hold another build of oneDNN or zlib. The
# C++ runtime is not copied, because a process can have only one: CXX_SUPPLEMENT stands in front of
# the system's.

function(patch file)
  execute_process(COMMAND ${PATCHELF} ${ARGN} ${file} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(copy_once from to result)
  get_property(copied GLOBAL PROPERTY "copied ${to}")
  if(copied)
    set(${result} FALSE PARENT_SCOPE)
    return()
  endif()
  set_property(GLOBAL PROPERTY "copied ${to}" TRUE)
  # A new file, so that programs which have the old one mapped go on.
  file(REMOVE ${to})
  file(COPY_FILE ${from} ${to})
  set(${result} TRUE PARENT_SCOPE)
endfunction()

# A library that a process has loaded globally answers for its symbols whatever its soname. These
# libraries keep their symbols' names from one version to the next, but not their meaning.
function(rename_symbols file)
  execute_process(COMMAND ${NM} --dynamic --just-symbols --without-symbol-versions ${file}
    OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" names "${lines}")
  list(FILTER names INCLUDE REGEX "6google8protobuf|_2eproto|4absl|4onnx|3re2|3hwy|dnnl")
  list(FILTER names EXCLUDE REGEX "5infer|\\.infer$")
  if(names)
    list(TRANSFORM names REPLACE ".+" "\\0 \\0.infer\n")
    file(WRITE ${file}.symbols ${names})
    patch(${file} --rename-dynamic-symbols ${file}.symbols)
    file(REMOVE ${file}.symbols)
  endif()
endfunction()

# From the conda package that holds the library, while the cache of packages has it.
function(copy_licences name to)
  file(GLOB records ${SOURCES}/../conda-meta/*.json)
  execute_process(COMMAND grep -lF "\"lib/${name}\"" /dev/null ${records}
    OUTPUT_VARIABLE record OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS "${record}")
    file(READ ${record} json)
    string(JSON package GET "${json}" name)
    string(JSON unpacked ERROR_VARIABLE error GET "${json}" extracted_package_dir)
    if(EXISTS ${unpacked}/info/licenses)
      file(COPY ${unpacked}/info/licenses/ DESTINATION ${to}/${package})
      return()
    endif()
  endif()
  message(STATUS "No licence text was found for ${name}")
endfunction()

# Mends `installed`, which is a copy of `original`. `libdir` is where libinfer is installed.
function(bundle original installed libdir)
  cmake_path(ABSOLUTE_PATH installed NORMALIZE)
  cmake_path(ABSOLUTE_PATH libdir NORMALIZE)
  set(bundled ${libdir}/infer/bundled)
  file(MAKE_DIRECTORY ${bundled})
  execute_process(COMMAND ${PATCHELF} --print-needed ${original}
    OUTPUT_VARIABLE lines COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[^\n]+" needed "${lines}")
  # Only the system's OpenCL library knows where the system's drivers are.
  list(FILTER needed EXCLUDE REGEX "^(lib(c|m|dl|rt|pthread|gcc_s|infer|OpenCL)\\.|ld-)")

  set(renames "")
  foreach(name IN LISTS needed)
    if(name STREQUAL "libstdc++.so.6")
      cmake_path(GET CXX_SUPPLEMENT FILENAME soname)
      copy_once(${CXX_SUPPLEMENT} ${bundled}/${soname} is_new)
      if(is_new)
        patch(${bundled}/${soname} --remove-rpath)
      endif()
    elseif(EXISTS ${SOURCES}/${name})
      string(REGEX REPLACE "^lib" "libinfer-" soname ${name})
      copy_once(${SOURCES}/${name} ${bundled}/${soname} is_new)
      if(is_new)
        copy_licences(${name} ${libdir}/infer/licences)
        patch(${bundled}/${soname} --set-soname ${soname})
        bundle(${SOURCES}/${name} ${bundled}/${soname} ${libdir})
      endif()
    else()
      continue()
    endif()
    list(APPEND renames --replace-needed ${name} ${soname})
  endforeach()

  if(renames)
    patch(${installed} ${renames})
  endif()
  rename_symbols(${installed})
  cmake_path(GET installed PARENT_PATH folder)
  cmake_path(RELATIVE_PATH libdir BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  if(folder STREQUAL bundled)
    patch(${installed} --set-rpath "$ORIGIN")
  else()
    patch(${installed} --set-rpath "$ORIGIN/${up}/infer/bundled:$ORIGIN/${up}")
  endif()
endfunction()
