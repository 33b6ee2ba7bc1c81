# find_package(faultline) gives the target faultline::faultline.
if(TARGET faultline::faultline)
  return()
endif()
get_filename_component(faultline_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
add_library(faultline::faultline SHARED IMPORTED)
# LibTorch may need a newer C++ library than the system's, so the caller uses the one beside it.
set_target_properties(faultline::faultline PROPERTIES
  IMPORTED_LOCATION "${faultline_PREFIX}/lib/faultline/libfaultline.so"
  INTERFACE_INCLUDE_DIRECTORIES "${faultline_PREFIX}/include"
  INTERFACE_COMPILE_FEATURES cxx_std_20
  INTERFACE_LINK_LIBRARIES "${faultline_PREFIX}/lib/faultline/libstdc++.so.6")
