#include "apps/figures/summary.hpp"

#include <sys/resource.h>
#include <fstream>
#include "apps/cli/command.hpp"
#include "data/parallel.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::apps {

namespace {

std::string cpu_field(std::string_view name) {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with(name)) return std::string(data::trim(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

}  // namespace

Json campaign_json(const search::Campaign& campaign) {
  const auto [queries, failing, realistic, labelled, distinct] = campaign.funnel();
  Json kinds = Json::array();
  std::vector<std::size_t> alone(campaign.findings().model_names.size());
  std::size_t shared = 0;
  for (const data::Kind& kind : data::kinds_of(campaign.findings())) {
    kinds.push_back(
        {{"label", kind.label}, {"predictions", kind.predictions}, {"count", kind.rows.size()}});
    const auto is_wrong = [&](int prediction) { return prediction != kind.label; };
    const auto first_wrong =
        std::ranges::find_if(kind.predictions, is_wrong) - kind.predictions.begin();
    (std::ranges::count_if(kind.predictions, is_wrong) == 1 ? alone.at(first_wrong) : shared) +=
        kind.rows.size();
  }
  return {{"format_version", kSummaryVersion},
          {"queries", queries},
          {"seconds", campaign.seconds()},
          {"findings", distinct},
          {"labels", "model-labelled"},
          {"funnel",
           {{"queries", queries},
            {"failing", failing},
            {"realistic", realistic},
            {"labelled", labelled},
            {"distinct", distinct}}},
          {"faults", {{"only", alone}, {"both", shared}}},
          {"kinds", kinds}};
}

Json machine_json() {
  std::vector<std::string> features = data::split(cpu_field("flags"), " ");
  std::erase_if(features, [](const std::string& flag) {
    return !flag.starts_with("avx") && !flag.starts_with("amx");
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {{"versions",
           {{"faultline", version()},
            {"libtorch", oracle::torch_version()},
            {"onnxruntime", oracle::Session::runtime_version()}}},
          {"onnxruntime_optimisation", "all"},
          {"cpu", cpu_field("model name")},
          {"cpu_features", features},
          {"threads", data::thread_count()},
          {"ranks", data::ranks::count()},
          {"device", oracle::is_on_gpu() ? "cuda" : "cpu"},
          {"peak_memory_mb", usage.ru_maxrss / 1024}};
}

}  // namespace faultline::apps
