#include "apps/runs/run_folder.hpp"

#include <sys/resource.h>

#include <fstream>

#include "apps/cli/command.hpp"
#include "apps/options/inputs.hpp"
#include "apps/runs/training_run.hpp"
#include "data/error.hpp"
#include "data/limits.hpp"
#include "data/parallel.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "oracle/training/runtime.hpp"

namespace faultline::apps {
namespace {

constexpr int kSummaryVersion = 1;

std::string cpu_field(std::string_view name) {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with(name)) return std::string(data::trim(line.substr(line.find(':') + 1)));
  }
  return "unknown";
}

}  // namespace

std::optional<RunFolder> RunFolder::at(const Path& path) {
  const RunFolder folder{path.filename() == "findings.h5" ? path.parent_path() : path};
  return std::filesystem::exists(folder.findings()) ? std::optional(folder) : std::nullopt;
}

RunFolder RunFolder::existing(const Path& path) {
  if (const auto folder = at(path)) return *folder;
  throw InputError(path, "this is not a run: it has no findings.h5",
                   "Give the folder that `diff` or `fuzz` wrote.");
}

data::ReviewedFindings RunFolder::read_findings() const {
  data::ReviewedFindings run{data::load_findings(findings()), {}};
  if (std::filesystem::exists(review()))
    run.review = data::read_review(data::open_stream(review()), run.findings);
  return run;
}

std::optional<data::Findings> RunFolder::read_unvetted() const {
  if (!std::filesystem::exists(unvetted())) return {};
  return data::load_findings(unvetted());
}

Json RunFolder::read_summary() const {
  Json result = read_json_object(summary());
  if (result.value("format_version", Json(0)) > kSummaryVersion)
    throw InputError(summary(), "it is from a newer release", "Upgrade Faultline.");
  return result;
}

Json read_json_object(const Path& path) {
  const auto shallow = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > data::limits::kJsonDepth)
      throw InputError(path, "it is nested too deeply", kCopyAgain);
    return true;
  };
  Json result = Json::parse(data::read_file(path, data::limits::kTextBytes), shallow, false);
  if (!result.is_object()) throw InputError(path, "it is not a JSON object", kCopyAgain);
  return result;
}

std::array<Path, 2> RunFolder::journals() const {
  return {journal_path(generator(), "training"), journal_path(generator(), "tuning")};
}

bool RunFolder::is_in_training() const {
  return std::ranges::any_of(journals(), [](const Path& file) { return exists(file); });
}

void RunFolder::set_review_aside(Console& console) const {
  std::filesystem::remove(review_page());
  for (int number = 1; std::filesystem::exists(review()); ++number) {
    const Path aside = path / fmt::format("review-{}.old.csv", number);
    if (std::filesystem::exists(aside)) continue;
    std::filesystem::rename(review(), aside);
    console.say(fmt::format("The answers about the older run are now in {}.", aside.native()));
  }
}

void RunFolder::claim(const Arguments& arguments, std::size_t models, bool with_generator) const {
  if (std::filesystem::exists(path) && !std::filesystem::is_directory(path)) {
    throw InputError(path, "this is a file, and a run is a folder", "Choose another name with -o.");
  }
  for (const Path& file : {findings(), summary(), report()}) apps::claim(file, arguments);
  for (std::size_t model = 0; model < models; ++model) apps::claim(card(model), arguments);
  if (!with_generator) return;
  apps::claim(generator(), arguments);
  apps::claim(grid_path(generator()), arguments);
}

Json recorded(const Json& summary, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return summary.contains(place) ? summary[place] : Json();
}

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

oracle::Card card_as_in_run(const oracle::Card& card, const Path& data, Console& console) {
  const std::optional<RunFolder> found = RunFolder::at(data);
  if (card.scaling || !found) return card;
  const RunFolder& run = *found;
  const std::string hash = card.path == card.source ? data::sha256_of_file(card.path) : "a card";
  Json summary;
  try {
    summary = run.read_summary();
  } catch (const InputError& error) {
    console.warn(error.what());
  }
  for (std::size_t model = 0; std::filesystem::exists(run.card(model)); ++model) {
    if (recorded(summary, fmt::format("/models/{}/files/0/sha256", model)) != hash) continue;
    // Only the preprocessing is taken from the run, which may be someone else's.
    oracle::Card stored = oracle::read_card(data::open_stream(run.card(model)), run.card(model));
    if (stored.pixel_mean)
      stored.pixel_mean = data::resolve_beside(run.card(model), stored.pixel_mean->filename());
    stored.command.clear();
    stored.source = stored.path = card.path;
    return stored;
  }
  console.warn(
      "Findings are hard images, so preprocessing that is worked out from them may be wrong. A "
      "card from `faultline check -o` on real data is safer.");
  return card;
}

}  // namespace faultline::apps
