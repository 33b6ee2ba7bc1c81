#include "engine/runs/outputs.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/dataset.hpp"
#include "data/formats/hdf5.hpp"
#include "data/sources/pictures.hpp"
#include "engine/options/option.hpp"
#include "engine/report/pages.hpp"
#include "engine/results/json.hpp"

namespace faultline {

namespace {

bool is_same_file(const Path& first, const Path& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

}  // namespace

bool is_own_work(const Path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const std::string start = read_start(path, 4096);
  if (start.starts_with(data::kHdf5Magic)) {
    const std::vector<std::string> format = data::Hdf5Reader(path).texts("/", "format");
    return format.size() == 1 && format[0].starts_with("faultline ");
  }
  if (!start.starts_with('{')) return is_own_page(start);
  const Json json = Json::parse(read_file(path, limits::kTextBytes), nullptr, false);
  return json.contains("verdict") && (json.contains("format_version") || json.contains("recipe"));
}

Outputs::Outputs(const Job& job, OutputOptions options, const DataOptions& data)
    : job_(job),
      options_(std::move(options)),
      data_(data.path),
      inputs_{{data.path, "data"}, {data.class_names, "class-names"}} {}

void Outputs::claim(const Path& path, const Path& witness) const {
  if (!ranks::is_first()) return;
  for (const auto& [input, option] : inputs_) {
    if (is_same_file(path, input))
      throw InputError(path, "it is also given as --" + option, "Choose another name with -o.");
  }
  require_writable(path);
  if (!std::filesystem::exists(path) || options_.force) return;
  const bool can_resume = is_one_of(job_.command(), {"diff", "fuzz", "gate", "retrain", "train"}) &&
                          is_own_work(witness.empty() ? path : witness);
  if (can_resume && options_.resume) return;
  throw InputError(path, "it exists already",
                   fmt::format("Choose another name with -o, {}or replace it with --force.",
                               can_resume ? "go on with --resume, " : ""));
}

void Outputs::claim_folder(const Path& folder) const {
  namespace fs = std::filesystem;
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(folder, "this is a file, and the results are a folder",
                     "Choose another name with -o.");
  const Path parent = fs::weakly_canonical(fs::absolute(folder / ".."));
  const auto holds_pictures = [&] {
    return fs::exists(folder) && std::ranges::any_of(list_folder(folder), [](const Path& entry) {
             return data::is_picture(entry) &&
                    entry.filename().native().find("generator") == std::string::npos;
           });
  };
  if (is_same_file(folder, data_) ||
      (is_same_file(parent, data_) && data::split_named(last_name(folder))) ||
      ((is_same_file(parent, data_) || is_same_file(parent / "..", data_)) && holds_pictures()))
    throw InputError(folder, "it is part of the data, which would then be read otherwise",
                     "Choose another folder with -o.");
}

Path Outputs::file(const std::vector<std::string>& extensions) const {
  Path path = job_.required(options_.path, "output");
  if (std::ranges::count(extensions, lower(path.extension().native())) == 0)
    throw invalid_value("output", path,
                        fmt::format("a name that ends in {}", fmt::join(extensions, " or ")));
  claim(path);
  return path;
}

}  // namespace faultline
