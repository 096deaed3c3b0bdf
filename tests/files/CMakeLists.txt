# In Python, whose libraries write and read each format as users' programs do.
add_test(NAME Files.Pytest
  COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Files.Pytest PROPERTIES
  ENVIRONMENT INFER_PROGRAM=$<TARGET_FILE:infer> TIMEOUT 300)
