#include "apps/cli/json.hpp"

#include "data/error.hpp"
#include "data/limits.hpp"

namespace faultline::apps {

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

Json recorded(const Json& summary, const std::string& pointer) {
  const Json::json_pointer place(pointer);
  return summary.contains(place) ? summary[place] : Json();
}

}  // namespace faultline::apps
