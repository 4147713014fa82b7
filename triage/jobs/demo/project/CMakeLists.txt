cmake_minimum_required(VERSION 3.16)
project(kernels LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

file(GLOB sources src/*.hip)
set_source_files_properties(${sources} PROPERTIES LANGUAGE CXX)
add_library(kernels STATIC ${sources})
target_include_directories(kernels PUBLIC include)
target_compile_options(kernels PRIVATE -xhip -O3 -Wall)
foreach(gpu IN LISTS GPU_TARGETS)
  target_compile_options(kernels PRIVATE --offload-arch=${gpu})
endforeach()
