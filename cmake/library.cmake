add_library(faultline_warnings INTERFACE)
# Options are aggregates with defaults, so initialisers leave fields out on purpose.
target_compile_options(faultline_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
# GCC 12 takes ordinary std::string code for overlapping copies (its bug 105329).
target_compile_options(faultline_warnings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
target_compile_options(faultline_warnings INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wreserved-identifier>)

add_library(faultline_settings INTERFACE)
target_include_directories(faultline_settings INTERFACE ${PROJECT_SOURCE_DIR})
# We give each core its own batch; Eigen's threads would only get in the way.
target_compile_definitions(faultline_settings INTERFACE EIGEN_DONT_PARALLELIZE)

if(NOT FAULTLINE_PORTABLE AND NOT CMAKE_CROSSCOMPILING)
  include(CheckCXXSourceRuns)
  check_cxx_source_runs(
    "int main() { return !(__builtin_cpu_supports(\"avx2\") && __builtin_cpu_supports(\"fma\")); }"
    FAULTLINE_HAS_AVX2)
  if(FAULTLINE_HAS_AVX2)
    target_compile_options(faultline_settings INTERFACE -mavx2 -mfma)
  endif()
endif()

# Parsing these is much of the time that a file takes to compile.
set(faultline_heavy_headers <algorithm> <filesystem> <functional> <random> <Eigen/Core> <fmt/format.h>)

# Instantiating Eigen's, fmt's and the JSON library's templates is most of the rest. With
# FAULTLINE_UNITY, the files of a folder share that work, so their private names must differ.
function(faultline_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${FAULTLINE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# The library faultline_<folder>, of every source file in that folder but the entry points.
function(faultline_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/apps/(main|faultline|mpi/transport)\\.cpp$")
  add_library(faultline_${folder} STATIC ${sources})
  add_library(faultline::${folder} ALIAS faultline_${folder})
  target_link_libraries(faultline_${folder} PUBLIC faultline_settings PRIVATE faultline_warnings ${ARGN})
  target_precompile_headers(faultline_${folder} PRIVATE ${faultline_heavy_headers})
  faultline_compile_by_folder(faultline_${folder})
endfunction()
