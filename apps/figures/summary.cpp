#include "apps/figures/summary.hpp"

#include <sys/resource.h>
#include <fstream>
#include "apps/cli/command.hpp"
#include "data/parallel.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/scores/intervals.hpp"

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
          {"class_queries", campaign.class_queries()},
          {"faults", {{"only", alone}, {"both", shared}}},
          {"kinds", kinds}};
}

void add_review(Json& summary, const data::ReviewedFindings& run) {
  std::array<int, data::kStandingNames.size()> counts{};
  for (const auto& [row, answer] : run.review)
    ++counts.at(static_cast<std::size_t>(run.standing(row)));
  Json review{{"reviewed", run.review.size()}};
  for (std::size_t i = 1; i < counts.size(); ++i) review[data::kStandingNames[i]] = counts[i];
  const auto [share, low, high] = oracle::share_interval(review["confirmed"], review["reviewed"]);
  review.update({{"confirmed_share", share}, {"interval", {low, high}}});
  summary.update({{"review", review},
                  {"reliable_before_review", run.referee_is_reliable},
                  {"reliable", run.is_reliable()}});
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
