#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include "data/files.hpp"

namespace faultline::apps {

using Json = nlohmann::ordered_json;

/// Indented. Bytes that are not UTF-8, as in some file names, are replaced.
std::string to_text(const Json& json);

Json read_json_object(const Path& path);

/// For a file in `folder`: each `path`, `report`, `output` and `card` is named from there.
Json with_stored_paths(Json json, const Path& folder);
/// The reverse.
Json with_resolved_paths(Json json, const Path& folder);

/// The value at a JSON pointer, or null: a summary may have been edited or cut.
Json recorded(const Json& summary, const std::string& pointer);

}  // namespace faultline::apps
