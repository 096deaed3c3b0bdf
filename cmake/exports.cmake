# Writes the library's version script, from its OBJECTS, to OUTPUT.
#
# INFER_0 holds the public API: each function whose name and parameters mention nothing of ours but
# what the public headers declare. INFER_PRIVATE holds the rest of what PLUGIN_INTERFACE defines.
cmake_minimum_required(VERSION 3.25)

# The types and functions that the public headers declare, as alternatives of a regular expression.
function(find_public_names result)
  set(pattern "^((class|struct|enum class) ([A-Za-z]+)|[A-Za-z][^(=]* ([a-z_0-9]+)\\()")
  file(GLOB headers ${SRC}/*/include/infer/*.h)
  foreach(header IN LISTS headers)
    file(STRINGS ${header} lines REGEX ${pattern})
    foreach(line IN LISTS lines)
      if(line MATCHES ${pattern})
        list(APPEND names ${CMAKE_MATCH_3}${CMAKE_MATCH_4})
      endif()
    endforeach()
  endforeach()
  list(JOIN names | ${result})
  return(PROPAGATE ${result})
endfunction()

# The lines that `nm` prints for the objects whose paths match `filter`, as "TYPE NAME".
function(list_symbols result filter)
  set(objects ${OBJECTS})
  list(FILTER objects INCLUDE REGEX ${filter})
  list(FILTER objects EXCLUDE REGEX "\\.pch$")
  execute_process(COMMAND ${NM} --defined-only --extern-only --no-sort ${ARGN} ${objects}
    OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " [A-Za-z] [^\n]+" ${result} "${text}")
  return(PROPAGATE ${result})
endfunction()

find_public_names(names)
list_symbols(mangled "/(core|api)/[^/]+$")
list_symbols(readable "/(core|api)/[^/]+$" --demangle)
foreach(symbol signature IN ZIP_LISTS mangled readable)
  if(symbol MATCHES "^ T (_ZNK?5infer.+)")
    set(name ${CMAKE_MATCH_1})
    string(REGEX REPLACE "infer::(${names})([^A-Za-z_0-9])" "\\2" rest "${signature}")
    if(NOT rest MATCHES "infer::|::Impl")
      list(APPEND public ${name})
    endif()
  endif()
endforeach()

# Weak functions are left out, as a plugin makes its own copies of templates. Data is not: an
# operator's type is the address of its `kName`, whichever folder happens to mention it.
list_symbols(private ${PLUGIN_INTERFACE})
list(FILTER private INCLUDE REGEX "^ [^W] _Z(T[VIS]|GV)?Z?N[KRO]*5infer")
list(FILTER private EXCLUDE REGEX "5infer2Op6Holder")
list_symbols(operator_names ".")
list(FILTER operator_names INCLUDE REGEX " _ZN5infer[0-9]+[A-Z][A-Za-z0-9]*5kNameE$")
list(APPEND private ${operator_names})
list(TRANSFORM private REPLACE "^ . " "")
list(REMOVE_DUPLICATES private)
list(REMOVE_ITEM private ${public})

list(JOIN public ";\n  " public)
list(JOIN private ";\n  " private)
if(NOT EXPORT_ALL)
  set(others "local:\n  *;\n")
endif()
file(WRITE ${OUTPUT} "INFER_0 {\nglobal:\n  infer_*;\n  ${public};\n};\n"
                     "INFER_PRIVATE {\nglobal:\n  ${private};\n${others}};\n")
