# The installed tree. Its components are `library`, `plugins`, `command` and `development`.

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed, under the prefix")
endif()
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_target_property(onnx_library ONNX::onnx LOCATION)
cmake_path(GET onnx_library PARENT_PATH INFER_DEPENDENCY_DIR)

if(INFER_INSTALL AND INFER_BUNDLE)
  find_program(PATCHELF patchelf REQUIRED)
  add_subdirectory(cmake/libstdcxx)
endif()

# Installs a program, library or module in `folder`, under the prefix, so that it finds what it needs
# wherever the tree is moved. Further arguments go to `install(TARGETS)`.
function(infer_install target folder component)
  if(NOT INFER_INSTALL)
    return()
  endif()
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  # One run path serves both trees. To make room for a second, CMake would pad it with empty entries,
  # which mean the working directory.
  set(built "$<PATH:RELATIVE_PATH,${PROJECT_BINARY_DIR}/lib,$<TARGET_FILE_DIR:${target}>>")
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON
    INSTALL_RPATH "$ORIGIN/${built};$ORIGIN/${up};${INFER_DEPENDENCY_DIR}")
  install(TARGETS ${target} ${ARGN}
    RUNTIME DESTINATION ${folder} COMPONENT ${component}
    LIBRARY DESTINATION ${folder} COMPONENT ${component} NAMELINK_COMPONENT development
    ARCHIVE DESTINATION ${folder} COMPONENT development)

  get_target_property(type ${target} TYPE)
  if(INFER_BUNDLE AND NOT type STREQUAL STATIC_LIBRARY)
    add_dependencies(${target} infer_cxx)
    install(CODE "
      set(PATCHELF \"${PATCHELF}\")
      set(NM \"${CMAKE_NM}\")
      set(SOURCES \"${INFER_DEPENDENCY_DIR}\")
      set(CXX_SUPPLEMENT \"$<TARGET_FILE:infer_cxx>\")
      set(root \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
      include(\"${PROJECT_SOURCE_DIR}/cmake/bundle.cmake\")
      bundle(\"$<TARGET_FILE:${target}>\" \"\${root}/${folder}/$<TARGET_FILE_NAME:${target}>\"
             \"\${root}/${CMAKE_INSTALL_LIBDIR}\")"
      COMPONENT ${component})
  endif()
endfunction()

# The library with its headers, and what CMake and pkg-config need to find it.
function(infer_install_library target)
  if(NOT INFER_INSTALL)
    return()
  endif()
  set(lib ${CMAKE_INSTALL_LIBDIR})
  set(include ${CMAKE_INSTALL_INCLUDEDIR})
  set(src ${PROJECT_SOURCE_DIR}/src)
  set(templates ${PROJECT_SOURCE_DIR}/cmake)
  set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME development)

  infer_install(${target} ${lib} library EXPORT infer)
  target_include_directories(${target} INTERFACE $<INSTALL_INTERFACE:${include}>)
  install(DIRECTORY ${src}/core/include/ ${src}/api/include/ ${src}/c/include/ DESTINATION ${include})

  if(INFER_SHARED)
    file(GLOB_RECURSE headers ${src}/*.h)
    list(FILTER headers INCLUDE REGEX ${INFER_PLUGIN_INTERFACE})
    foreach(header IN LISTS headers)
      cmake_path(GET header PARENT_PATH folder)
      cmake_path(GET folder FILENAME layer)
      install(FILES ${header} DESTINATION ${include}/infer-unstable/${layer})
    endforeach()
    add_library(infer_unstable INTERFACE)
    set_target_properties(infer_unstable PROPERTIES EXPORT_NAME unstable)
    target_link_libraries(infer_unstable INTERFACE ${target})
    target_compile_definitions(infer_unstable INTERFACE ${INFER_PLUGIN_DEFINITION})
    install(TARGETS infer_unstable EXPORT infer INCLUDES DESTINATION ${include}/infer-unstable)
  else()
    set(static_libraries "-L${INFER_DEPENDENCY_DIR} -lonnx -ldnnl -lstdc++ -lm")
    set(static_packages "protobuf libzip libutf8proc re2 libhwy")
  endif()

  install(EXPORT infer NAMESPACE infer:: FILE infer-targets.cmake DESTINATION ${lib}/cmake/infer)
  configure_file(${templates}/infer-config.cmake.in infer-config.cmake @ONLY)
  write_basic_package_version_file(infer-config-version.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/infer-config.cmake
    ${CMAKE_CURRENT_BINARY_DIR}/infer-config-version.cmake DESTINATION ${lib}/cmake/infer)

  file(RELATIVE_PATH up /${lib}/pkgconfig /)
  string(REGEX REPLACE "/$" "" up ${up})
  configure_file(${templates}/infer.pc.in infer.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/infer.pc DESTINATION ${lib}/pkgconfig)
endfunction()
