#include "data/results/json.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/results/fields.hpp"
#include "data/results/results.hpp"
#include "data/results/upgrade.hpp"

namespace faultline {

namespace {

void change_paths(Json& json, const std::function<Path(const Path&)>& change) {
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items()) {
    if (value.is_string() && !value.get_ref<std::string&>().empty() &&
        is_one_of(key, {"path", "report", "output", "card"}))
      value = change(value.get<std::string>()).native();
    change_paths(value, change);
  }
}

Json parsed_object(const std::string& text, const Path& place, int newest_version) {
  const auto shallow = [&](int depth, Json::parse_event_t, Json&) {
    if (depth > limits::kJsonDepth) throw InputError(place, "it is nested too deeply", kCopyAgain);
    return true;
  };
  Json json = Json::parse(text, shallow, false);
  if (!json.is_object()) throw InputError(place, "it is not a JSON object", kCopyAgain);
  if (json.value("format_version", Json(0)) > newest_version)
    throw InputError(place, "it is from a newer release", "Upgrade Faultline.");
  return json;
}

template <class Result>
Result typed(const Json& json, const Path& place) {
  try {
    return json.get<Result>();
  } catch (const Json::exception& error) {
    throw InputError(place, fmt::format("a value is of the wrong type ({})", error.what()),
                     kCopyAgain);
  }
}

}  // namespace

std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json with_stored_paths(Json json, const Path& folder) {
  change_paths(json,
               [&](const Path& path) { return stored_path(path, folder.empty() ? "." : folder); });
  return json;
}

template <class Result>
Json json_of(const Result& result) {
  return result;
}

template <class Result>
Result from_json_text(const std::string& text, const Path& place) {
  return typed<Result>(parsed_object(text, place, 0), place);
}

template <class Result>
Result load_result(const Path& path) {
  Json json = parsed_object(read_file(path, limits::kTextBytes), path, Result().format_version);
  data::upgrade_result(json);
  const Path folder =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path).parent_path());
  change_paths(
      json, [&](const Path& stored) { return resolve_stored(stored, folder).lexically_normal(); });
  return typed<Result>(json, path);
}

template RunResult load_result(const Path&);
template GateResult load_result(const Path&);
template RetrainResult load_result(const Path&);
template CameraInfo from_json_text(const std::string&, const Path&);
template VersionFigures from_json_text(const std::string&, const Path&);

template Json json_of(const CameraInfo&);
template Json json_of(const CheckResult&);
template Json json_of(const CompareResult&);
template Json json_of(const ComparedRun&);
template Json json_of(const CoverageResult&);
template Json json_of(const ExplainResult&);
template Json json_of(const FitResult&);
template Json json_of(const GateResult&);
template Json json_of(const JudgeResult&);
template Json json_of(const MethodResult&);
template Json json_of(const PredictResult&);
template Json json_of(const ReplayResult&);
template Json json_of(const RetrainResult&);
template Json json_of(const ReviewResult&);
template Json json_of(const RunResult&);
template Json json_of(const RunSettings&);
template Json json_of(const SampleResult&);
template Json json_of(const ScoreResult&);
template Json json_of(const SeedsResult&);
template Json json_of(const SelectResult&);
template Json json_of(const TrainResult&);
template Json json_of(const VersionFigures&);
template Json json_of(const WrittenImages&);

}  // namespace faultline
