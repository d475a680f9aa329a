# llama-cpp-python forces llama.cpp's helper library on, and never loads it.
set(LLAMA_BUILD_COMMON OFF)
