find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy GLOBAL)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED)

# The package can be imported from the build folder: what is not built there is linked into it.
set(package ${PROJECT_BINARY_DIR}/python/infer)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/infer infer/*.py)
foreach(file IN LISTS python_files ITEMS py.typed)
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/infer/${file} ${package}/${file} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
nanobind_add_module(infer_extension NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(infer_extension PRIVATE infer::infer Python::NumPy)
set_source_files_properties(module.cc PROPERTIES
  COMPILE_DEFINITIONS INFER_VERSION="${PROJECT_VERSION}")
# The linter reads that list, and nanobind's own sources are not ours to lint.
set_target_properties(nanobind-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
set_target_properties(infer_extension PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

nanobind_add_stub(infer_python MODULE _core PYTHON_PATH ${package} OUTPUT ${package}/_core.pyi
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt DEPENDS infer_extension)
add_dependencies(infer_python infer infer_plugins)

# In the wheel, the package's folder is the prefix of an installed tree.
if(SKBUILD)
  infer_install(infer_extension . python)
  install(FILES ${package}/_core.pyi DESTINATION . COMPONENT python)
endif()
