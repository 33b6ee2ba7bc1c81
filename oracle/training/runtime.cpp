#include "oracle/training/runtime.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <dlfcn.h>
#include <torch/version.h>

#include <filesystem>

#include "data/parallel.hpp"

namespace faultline::oracle {

void use_threads(int count) {
  at::set_num_threads(count);
  data::set_thread_count(count);
}

void seed_torch(std::uint64_t seed) {
  at::Generator generator = at::detail::getDefaultCPUGenerator();
  generator.set_current_seed(seed);
}

bool has_fast_bfloat16() {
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
