find_package(doctest REQUIRED)
set(FAULTLINE_PYTHON "" CACHE FILEPATH
  "A Python with keras, torch, onnx, onnxruntime, h5py, pillow, scikit-learn and scikit-image; without it, their tests are skipped")
set(FAULTLINE_SHARED ${PROJECT_SOURCE_DIR}/../shared CACHE PATH
  "Third-party models and data; without them, their tests are skipped")
set(references ${CMAKE_CURRENT_BINARY_DIR}/references)

file(GLOB sources CONFIGURE_DEPENDS *.cpp data/*.cpp oracle/*.cpp gan/*.cpp search/*.cpp apps/*.cpp)
add_executable(faultline_tests ${sources} fuzz/targets.cpp)
faultline_compile_by_folder(faultline_tests)
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON) # It implements doctest.
target_link_libraries(faultline_tests PRIVATE faultline_apps faultline_warnings doctest::doctest
  ONNX::onnx_proto protobuf::libprotobuf)
target_compile_options(faultline_tests PRIVATE -O0)
target_precompile_headers(faultline_tests PRIVATE ${faultline_heavy_headers} <nlohmann/json.hpp>)
target_compile_definitions(faultline_tests PRIVATE
  FAULTLINE_SOURCE="${PROJECT_SOURCE_DIR}" FAULTLINE_PROGRAM="$<TARGET_FILE:faultline>"
  FAULTLINE_PYTHON="${FAULTLINE_PYTHON}" FAULTLINE_SHARED="${FAULTLINE_SHARED}"
  FAULTLINE_REFERENCES="${references}" FAULTLINE_MPIEXEC="${MPIEXEC_EXECUTABLE}"
  FAULTLINE_CMAKE="${CMAKE_COMMAND}" FAULTLINE_BUILD="${PROJECT_BINARY_DIR}")
add_dependencies(faultline_tests faultline faultline_shared)

add_executable(rates bench/rates.cpp)
target_link_libraries(rates PRIVATE faultline_apps faultline_warnings)
add_library(fuzz_entry OBJECT fuzz/libfuzzer.cpp) # Linked by fuzz/run; here it is only checked.
target_link_libraries(fuzz_entry PRIVATE faultline_settings faultline_warnings)

# A suite that cannot run exits with 77, which CTest reports as skipped.
foreach(suite data oracle gan search apps ranks references shared browser)
  add_test(NAME ${suite} COMMAND faultline_tests --test-suite=${suite})
  # Suites run side by side, so an idle thread must not spin.
  set_tests_properties(${suite} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 2400
    ENVIRONMENT OMP_WAIT_POLICY=PASSIVE)
endforeach()
# A training's threads meet after every small operation, which is very slow on busy cores.
set_property(TEST gan search apps APPEND PROPERTY ENVIRONMENT OMP_NUM_THREADS=1)
set_tests_properties(apps PROPERTIES COST 100) # The longest starts first.

if(FAULTLINE_PYTHON)
  foreach(kind data generators keras scores torch)
    add_test(NAME make_${kind}
      COMMAND ${FAULTLINE_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/reference/make_${kind}.py ${references}/${kind})
    set_tests_properties(make_${kind} PROPERTIES FIXTURES_SETUP references)
  endforeach()
  set_tests_properties(references PROPERTIES FIXTURES_REQUIRED references)
endif()
