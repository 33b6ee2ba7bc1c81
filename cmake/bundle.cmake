# Run while installing: copies the libraries that `program` loads, as the loader finds them.
execute_process(COMMAND ldd ${program} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\t\n]+ => /[^\n]+ \\(" lines "${listing}")
set(libraries)
foreach(line IN LISTS lines)
  string(REGEX REPLACE ".* => (.*) \\($" "\\1" library "${line}")
  get_filename_component(name "${library}" NAME)
  get_filename_component(folder "${library}" DIRECTORY)
  if(name MATCHES "^lib(c|m|dl|rt|pthread|resolv|util|mvec|cuda)\\.so")
    continue()
  endif()
  list(APPEND libraries "${library}")
  # These load further libraries by name as they run.
  if(name MATCHES "^libmkl_core")
    file(GLOB more "${folder}/libmkl_def.so.*" "${folder}/libmkl_mc3.so.*" "${folder}/libmkl_avx*.so.*"
      "${folder}/libmkl_vml_*.so.*")
    list(APPEND libraries ${more})
  elseif(name MATCHES "^libtorch_cuda")
    file(GLOB more "${folder}/libcudnn*.so.?" "${folder}/libnvrtc*.so.*" "${folder}/libcaffe2_nvrtc.so")
    list(APPEND libraries ${more})
  endif()
endforeach()
file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/faultline" FOLLOW_SYMLINK_CHAIN
  MESSAGE_NEVER)
