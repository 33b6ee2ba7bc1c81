#include "apps/cli/json.hpp"

#include "data/error.hpp"
#include "data/limits.hpp"
#include "data/text.hpp"

namespace faultline::apps {

namespace {

void change_paths(Json& json, const std::function<Path(const Path&)>& change) {
  if (!json.is_structured()) return;
  for (const auto& [key, value] : json.items()) {
    if (value.is_string() && data::is_one_of(key, {"path", "report", "output", "card"}))
      value = change(value.get<std::string>()).native();
    change_paths(value, change);
  }
}

}  // namespace

std::string to_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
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

Json with_stored_paths(Json json, const Path& folder) {
  change_paths(json, [&](const Path& path) { return data::stored_path(path, folder); });
  return json;
}

Json with_resolved_paths(Json json, const Path& folder) {
  change_paths(json, [&](const Path& path) {
    return data::resolve_stored(path, folder).lexically_normal();
  });
  return json;
}

Json recorded(const Json& summary, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return summary.contains(place) ? summary[place] : Json();
}

}  // namespace faultline::apps
