cmake_minimum_required(VERSION 3.25)
project(faultline VERSION 0.1.0 LANGUAGES C CXX)

option(FAULTLINE_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FAULTLINE_PORTABLE "Do not use AVX2, even when this machine has it" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/library.cmake)

# Each library uses only those before it.
faultline_library(data
  PUBLIC Eigen3::Eigen fmt::fmt
  PRIVATE Boost::headers hdf5::hdf5 JPEG::JPEG OpenMP::OpenMP_CXX OpenSSL::Crypto PkgConfig::exif
          PkgConfig::zip PNG::PNG ZLIB::ZLIB)
faultline_library(oracle
  PUBLIC faultline_data torch nlohmann_json::nlohmann_json
  PRIVATE Boost::headers ONNX::onnx_proto onnxruntime::onnxruntime protobuf::libprotobuf opencv::ml
          opencv::core ${CMAKE_DL_LIBS})
faultline_library(gan PUBLIC faultline_oracle)
faultline_library(search PUBLIC faultline_gan PRIVATE Boost::headers Pagmo::pagmo opencv::imgproc opencv::core)
faultline_library(apps PUBLIC faultline_search Boost::program_options)
target_compile_definitions(faultline_apps PRIVATE FAULTLINE_VERSION="${PROJECT_VERSION}")

add_executable(faultline apps/main.cpp)
target_link_libraries(faultline PRIVATE faultline_apps faultline_warnings)
set_target_properties(faultline PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS faultline)
install(DIRECTORY configs examples DESTINATION share/faultline)

if(FAULTLINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
