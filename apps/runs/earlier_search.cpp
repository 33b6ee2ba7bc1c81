#include "apps/runs/earlier_search.hpp"

#include <map>

#include "data/error.hpp"

namespace faultline::apps {
namespace {

constexpr std::array<std::string_view, 4> kBudgets{"queries", "seconds", "coverage_goal",
                                                   "max_findings"};

Json hashes_of(const Json& model) {
  Json hashes = Json::array();
  for (const Json& file : recorded(model, "/files")) hashes.push_back(recorded(file, "/sha256"));
  return hashes;
}

/// What must not change within a run, by the name that the user knows it by.
std::map<std::string, Json> fixed_parts_of(const Json& summary) {
  std::map<std::string, Json> parts{
      {"the data",
       {recorded(summary, "/data/training_sha256"),
        recorded(summary, "/data/training_labels_sha256")}},
      {"--seed", recorded(summary, "/seed")},
      {"--strictness", recorded(summary, "/referee/strictness")},
      {"--referee", hashes_of(recorded(summary, "/referee"))},
      {"your own generator",
       {recorded(summary, "/generator/own/sha256"), recorded(summary, "/generator/own/form")}}};
  for (const Json& model : recorded(summary, "/models")) {
    Json& entry = parts["a model or its preprocessing"].emplace_back(hashes_of(model));
    for (const char* key : {"/preprocessing", "/layout", "/input_size", "/output", "/labels"})
      entry.push_back(recorded(model, key));
  }
  const Json settings = recorded(summary, "/settings");
  for (const auto& [key, value] : settings.items()) {
    if (std::ranges::count(kBudgets, key) == 0)
      parts["--" + (key == "black_box" ? "black-box" : key)] = value;
  }
  return parts;
}

}  // namespace

std::optional<EarlierSearch> EarlierSearch::in(const RunFolder& folder) {
  if (!std::filesystem::exists(folder.findings()) || !std::filesystem::exists(folder.summary()) ||
      folder.is_in_training())
    return {};
  return EarlierSearch(folder);
}

double EarlierSearch::number(const std::string& pointer) const {
  const Json value = recorded(summary_, pointer);
  return value.is_number() ? std::clamp(value.get<double>(), 0.0, 1e15) : 0;
}

std::string EarlierSearch::text(const std::string& pointer) const {
  const Json value = recorded(summary_, pointer);
  return value.is_string() ? value.get<std::string>() : "";
}

std::optional<std::string> EarlierSearch::difference_from(const Json& wanted) const {
  std::map<std::string, Json> then = fixed_parts_of(summary_);
  std::map<std::string, Json> now = fixed_parts_of(wanted);
  // An early release kept no such hash, so its run is measured afresh.
  if (const Json split = recorded(summary_, "/data/measuring_sha256");
      !split.is_null() && split != recorded(wanted, "/data/measuring_sha256"))
    return "the split that measures the models";
  for (const auto* parts : {&then, &now}) {
    for (const auto& [name, value] : *parts) {
      if (then[name] != now[name]) return name;
    }
  }
  return {};
}

std::optional<Path> EarlierSearch::generator_file(const Path& given) const {
  const auto has = [&](const Path& path, const char* hash) {
    return std::filesystem::is_regular_file(path) && data::sha256_of_file(path) == text(hash);
  };
  if (has(given, "/generator/sha256")) return given;
  // The run tuned what it was given, and kept that.
  if (has(given, "/generator/given_sha256") && has(folder_.generator(), "/generator/sha256"))
    return folder_.generator();
  return {};
}

bool EarlierSearch::has_spent(const Json& settings) const {
  std::ignore = harvest();  // Damaged findings are no finished run.
  return recorded(summary_, "/interrupted") == false && std::filesystem::exists(folder_.report()) &&
         !text("/data/measuring_sha256").empty() &&
         std::ranges::all_of(kBudgets, [&](std::string_view key) {
           return recorded(summary_, fmt::format("/settings/{}", key)) ==
                  settings.value(key, Json());
         });
}

search::Harvest EarlierSearch::harvest() const {
  const auto count = [&](const std::string& stage) {
    return static_cast<std::int64_t>(number("/funnel/" + stage));
  };
  search::Harvest harvest{{count("queries"), count("failing"), count("realistic"),
                           count("labelled"), count("distinct")},
                          data::load_findings(folder_.findings()),
                          folder_.read_unvetted().value_or(data::Findings())};
  for (std::size_t label = 0; label < harvest.findings.class_names.size(); ++label)
    harvest.class_queries.push_back(std::llround(number(fmt::format("/class_queries/{}", label))));
  for (data::Findings* part : {&harvest.findings, &harvest.unvetted}) {
    while (!part->records.empty() && part->records.back().query > harvest.funnel.queries)
      part->records.pop_back();
    part->images.pixels.resize(part->records.size() * part->images.shape.size());
  }
  if (std::ssize(harvest.findings.records) != harvest.funnel.distinct)
    throw InputError(folder_.path, "its summary does not count its findings", kCopyAgain);
  return harvest;
}

}  // namespace faultline::apps
