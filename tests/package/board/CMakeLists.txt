# A user's firmware: a C main with newlib, and C++ without exceptions, for QEMU's mps2-an386.
cmake_minimum_required(VERSION 3.20)
project(firmware LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(graflow REQUIRED)

add_executable(firmware boot.c main.c wrapper.cpp)
target_compile_options(firmware PRIVATE -Os -Wall -Wextra -Werror)
target_link_libraries(firmware PRIVATE graflow::graflow m)
target_link_options(firmware PRIVATE --specs=rdimon.specs
  LINKER:--section-start=.vectors=0,-u,vectors,-z,noexecstack,-y,sqrtf,-y,memcpy)
# Nothing here needs the C++ runtime.
set_target_properties(firmware PROPERTIES LINKER_LANGUAGE C)
set(CMAKE_CXX_IMPLICIT_LINK_LIBRARIES "")
