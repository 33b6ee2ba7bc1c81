#include "engine/runs/outputs.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/dataset.hpp"
#include "data/formats/hdf5.hpp"
#include "data/results/json.hpp"
#include "data/sources/pictures.hpp"
#include "engine/options/option.hpp"
#include "engine/report/pages.hpp"
#include "engine/runs/run_folder.hpp"

namespace faultline {

namespace {

InputError input_as_output(const Path& path, const InputPath& input) {
  const Path& given = input.named_by.empty() ? input.path : input.named_by;
  return {
      path,
      is_same_file(path, given)
          ? fmt::format("it is also given as {}, and an input is never touched", input.given_as)
          : fmt::format("it would change {}, which is given as {}, and an input is never touched",
                        quote(given.native()), input.given_as),
      "Choose another name with -o."};
}

/// Whether results in the `folder` would be read with the `input`, or in its place.
bool is_within_set(const Path& folder, const Path& input) {
  if (RunFolder::at(input)) return is_same_file(folder, input);
  const Path parent = std::filesystem::weakly_canonical(std::filesystem::absolute(folder / ".."));
  const auto holds_pictures = [&] {
    return exists(folder) && std::ranges::any_of(list_folder(folder), [](const Path& entry) {
             return data::is_picture(entry) &&
                    entry.filename().native().find("generator") == std::string::npos;
           });
  };
  return is_same_file(folder, input) ||
         (is_same_file(parent, input) && data::split_named(last_name(folder))) ||
         ((is_same_file(parent, input) || is_same_file(parent / "..", input)) && holds_pictures());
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

void Outputs::claim(const Path& path, const Path& witness) const {
  InputFiles& inputs = job_.input_files();
  if (!ranks::is_first()) return;
  if (!options_.resume || options_.force || path != unfinished_) {
    if (const auto input = inputs.changed_by(path)) throw input_as_output(path, *input);
  }
  require_writable(path);
  if (!exists(std::filesystem::symlink_status(path)) || options_.force) return;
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
  for (const InputPath& input : job_.input_files().given()) {
    if (!is_within_set(folder, input.path)) continue;
    if (input.given_as != "--data") throw input_as_output(folder, input);
    throw InputError(folder, "it is part of the data, which would then be read otherwise",
                     "Choose another folder with -o.");
  }
  // Other commands and other people use these names too, so a search's own files must vouch.
  const RunFolder run{folder};
  const Path witness = exists(run.findings()) ? run.findings() : run.answers();
  for (const Path& file : {run.report(), run.editor(), run.review()}) {
    if (exists(file)) claim(file, witness);
  }
  if (exists(run.answers()) && !is_own_work(run.answers())) claim(run.answers());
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
