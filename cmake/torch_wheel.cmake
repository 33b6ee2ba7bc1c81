# The target `torch`, from PyTorch's wheel. The wheel's own CMake files want a CUDA toolkit, and its
# copies of fmt and protobuf would hide ours, so only its own headers are shown.
set(wheel_headers ${PROJECT_BINARY_DIR}/torch-include)
file(MAKE_DIRECTORY ${wheel_headers})
foreach(folder ATen c10 caffe2 torch)
  file(CREATE_LINK ${FAULTLINE_TORCH_WHEEL}/include/${folder} ${wheel_headers}/${folder} SYMBOLIC)
endforeach()
add_library(torch INTERFACE IMPORTED GLOBAL)
target_include_directories(torch INTERFACE ${wheel_headers} ${wheel_headers}/torch/csrc/api/include)
# The CUDA part is loaded only for --device cuda.
target_link_libraries(torch INTERFACE
  ${FAULTLINE_TORCH_WHEEL}/lib/libtorch_cpu.so ${FAULTLINE_TORCH_WHEEL}/lib/libc10.so)
