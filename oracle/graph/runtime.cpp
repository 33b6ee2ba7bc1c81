#include "oracle/graph/runtime.hpp"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <dlfcn.h>
#include <torch/version.h>

#include <bit>
#include <filesystem>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "oracle/graph/batch_queue.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {

void use_threads(int count) {
  at::set_num_threads(count);
  set_thread_count(count);
}

void use_gpu(int turn) {
  // A build against PyTorch's wheel links only its CPU part, so that it starts without a GPU too.
  dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_GLOBAL);
  if (!at::hasCUDA()) {
    throw InputError("--device", "this LibTorch has no CUDA, or it finds no GPU",
                     "Build with `./run --torch PYTHON build` for a machine with an NVIDIA GPU "
                     "(docs/scale.md), or leave --device out.");
  }
  compute_device() = at::Device(at::kCUDA, static_cast<at::DeviceIndex>(turn % at::getNumGPUs()));
  // TF32 keeps ten bits, which would change the models' answers near their borders.
  at::globalContext().setAllowTF32CuDNN(false);
  at::globalContext().setAllowTF32CuBLAS(false);
  at::globalContext().setDeterministicCuDNN(true);
}

void use_cpu() { compute_device() = at::kCPU; }

bool is_on_gpu() { return !compute_device().is_cpu(); }

bool is_out_of_gpu_memory(const std::exception& error) {
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr;
}

int gpu_number() { return static_cast<unsigned char>(compute_device().index()); }

Forward forward_on_torch(Graph graph) {
  constexpr std::int64_t kValuesPerBatch = 10'000'000;
  const Shape sample = graph.shape(Graph::kInput);
  const auto queue = std::make_shared<BatchQueue>(
      [network = TorchGraph(std::move(graph))](const at::Tensor& input) {
        return network.forward(input);
      },
      std::bit_floor(std::clamp<std::uint64_t>(kValuesPerBatch / size_of(sample), 1, 1024)));
  return [queue, sample](const Matrix& rows) {
    return queue->run(
        at::from_blob(const_cast<float*>(rows.data()), with_batch(sample, rows.rows())));
  };
}

void seed_torch(std::uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(compute_device());
  generator.set_current_seed(seed);
}

bool has_fast_bfloat16() {
  return is_on_gpu() ? at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8()
                     : cpu_has_bfloat16();
}

bool cpu_has_bfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#else
  return false;
#endif
}

std::string slow_blas_in_use() {
  Dl_info library{};
  const void* product = dlsym(RTLD_DEFAULT, "sgemm_");
  if (product == nullptr || dladdr(product, &library) == 0) return "";
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(library.dli_fname, error);
  return path.parent_path().filename() == "blas" ? path : "";
}

std::string torch_version() { return TORCH_VERSION; }

}  // namespace faultline::oracle
