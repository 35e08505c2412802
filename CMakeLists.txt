# Lets FetchContent and add_subdirectory take the repository as it is. The build is in ffi/.
cmake_minimum_required(VERSION 3.20)
project(graflow_root LANGUAGES C)
add_subdirectory(ffi)
