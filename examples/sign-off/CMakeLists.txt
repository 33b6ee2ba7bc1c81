# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.25)
project(sign_off LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(faultline 0.1 REQUIRED)
endif()
add_executable(sign_off main.cpp)
target_link_libraries(sign_off PRIVATE faultline::faultline)
