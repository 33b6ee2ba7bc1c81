#include "engine/runs/machine.hpp"

#include <sys/resource.h>

#include <fstream>

#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "engine/engine.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline {

namespace {

std::string cpu_field(std::string_view name) {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with(name)) return std::string(trim(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

}  // namespace

Machine this_machine() {
  std::vector<std::string> features = split(cpu_field("flags"), " ");
  std::erase_if(features, [](const std::string& flag) {
    return !flag.starts_with("avx") && !flag.starts_with("amx");
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {.versions = versions(),
          .onnxruntime_optimisation = "all",
          .cpu = cpu_field("model name"),
          .cpu_features = features,
          .threads = thread_count(),
          .ranks = ranks::count(),
          .device = oracle::is_on_gpu() ? "cuda" : "cpu",
          .peak_memory_mb = usage.ru_maxrss / 1024};
}

}  // namespace faultline
