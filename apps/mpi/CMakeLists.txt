# The module through which ranks talk. It needs nothing but MPI, so it can also be built alone, for
# a cluster's own MPI (docs/scale.md).
cmake_minimum_required(VERSION 3.25)
project(faultline_mpi LANGUAGES C CXX)

find_package(MPI COMPONENTS C)
if(NOT MPI_FOUND)
  if(PROJECT_IS_TOP_LEVEL)
    message(FATAL_ERROR "There is no MPI. Load its module, or set MPI_C_COMPILER to its mpicc.")
  endif()
  return()
endif()
add_library(faultline_mpi MODULE transport.cpp)
target_compile_features(faultline_mpi PRIVATE cxx_std_20)
target_compile_definitions(faultline_mpi PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
target_include_directories(faultline_mpi PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
target_link_libraries(faultline_mpi PRIVATE MPI::MPI_C)
set_target_properties(faultline_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ${PROJECT_IS_TOP_LEVEL})
install(TARGETS faultline_mpi DESTINATION lib/faultline)
