# A user's project. It takes graflow from GRAFLOW_SOURCE if that is set, and else from an install.
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

if(GRAFLOW_SOURCE)
  include(FetchContent)
  FetchContent_Declare(graflow SOURCE_DIR ${GRAFLOW_SOURCE})
  FetchContent_MakeAvailable(graflow)
else()
  find_package(graflow 0.1 REQUIRED)
endif()

foreach(kind graflow shared)
  add_executable(track_${kind} track.cpp)
  target_link_libraries(track_${kind} PRIVATE graflow::${kind})
endforeach()
