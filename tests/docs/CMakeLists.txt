set(place ${CMAKE_CURRENT_BINARY_DIR})
set(tree ${place}/infer-${PROJECT_VERSION})
add_test(NAME Manual.Install COMMAND sh -ec "rm -rf '${tree}'
  for part in library plugins command development; do
    '${CMAKE_COMMAND}' --install '${PROJECT_BINARY_DIR}' --prefix '${tree}' --component $part
  done")
set_tests_properties(Manual.Install PROPERTIES FIXTURES_SETUP installed_tree)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
# That page needs a Ray cluster, so the tests of the installed wheel run it.
list(FILTER pages EXCLUDE REGEX "/deployment.md$")
foreach(page IN LISTS pages ITEMS help)
  cmake_path(GET page STEM name)
  add_test(NAME Manual.Examples/${name}
    COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/examples.py
            ${page} ${tree} ${place}/pages/${name})
  set_tests_properties(Manual.Examples/${name} PROPERTIES FIXTURES_REQUIRED installed_tree
    ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python SKIP_RETURN_CODE 77 TIMEOUT 300)
endforeach()
