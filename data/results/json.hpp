#pragma once

#include <nlohmann/json.hpp>

#include <string>

#include "core/files.hpp"

/// Results as JSON. The templates exist for the types that json.cpp lists.
namespace faultline {

using Json = nlohmann::ordered_json;

template <class Result>
Json json_of(const Result& result);
/// A missing key keeps its default. Throws when a value is of the wrong type; `place` is for the
/// message.
template <class Result>
Result from_json_text(const std::string& text, const Path& place);

/// Indented. Bytes that are not UTF-8, as in some file names, are replaced.
std::string to_text(const Json& json);

/// For a file in `folder`: each `path`, `report`, `output` and `card` is named from there.
Json with_stored_paths(Json json, const Path& folder);

template <class Result>
void save_result(const Result& result, const Path& path) {
  write_file(path, to_text(with_stored_paths(json_of(result), path.parent_path())));
}

/// The reverse. Throws when the file is damaged, or from a newer release.
template <class Result>
Result load_result(const Path& path);

}  // namespace faultline
