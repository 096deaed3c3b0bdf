add_executable(detect_voice detect_voice.cc)
target_link_libraries(detect_voice PRIVATE infer::infer)
