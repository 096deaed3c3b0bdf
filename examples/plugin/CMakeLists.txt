# A back end that is built outside the tree, against an installed infer.
cmake_minimum_required(VERSION 3.25)
project(toy LANGUAGES CXX)

find_package(absl REQUIRED)
find_package(infer REQUIRED)

add_library(toy MODULE toy.cc)
target_link_libraries(toy PRIVATE infer::unstable absl::inlined_vector)
set_target_properties(toy PROPERTIES PREFIX "")
