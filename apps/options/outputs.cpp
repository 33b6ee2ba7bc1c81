#include "apps/options/outputs.hpp"

#include <fmt/ranges.h>
#include "apps/cli/json.hpp"
#include "apps/report/html.hpp"
#include "data/dataset.hpp"
#include "data/error.hpp"
#include "data/formats/hdf5.hpp"
#include "data/limits.hpp"
#include "data/ranks.hpp"
#include "data/sources/pictures.hpp"
#include "data/text.hpp"

namespace faultline::apps {

namespace {

bool is_same_file(const Path& first, const Path& second) {
  std::error_code absent;
  return std::filesystem::equivalent(first, second, absent);
}

}  // namespace

Options output_options(const std::string& value, const std::string& help) {
  return {{"output,o", value, help}, {"force", "", "Replace an existing result."}};
}

bool is_own_work(const Path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const std::string start = data::read_start(path, 4096);
  if (start.starts_with(data::kHdf5Magic)) {
    const std::vector<std::string> format = data::Hdf5Reader(path).texts("/", "format");
    return format.size() == 1 && format[0].starts_with("faultline ");
  }
  if (!start.starts_with('{')) return is_own_page(start);
  const Json json = Json::parse(data::read_file(path, data::limits::kTextBytes), nullptr, false);
  return json.contains("verdict") && (json.contains("format_version") || json.contains("recipe"));
}

void claim(const Path& path, const Arguments& arguments, const Path& witness) {
  if (!data::ranks::is_first()) return;
  for (const char* option : {"data", "real", "class-names"}) {
    if (is_same_file(path, arguments.text(option).value_or("")))
      throw InputError(path, fmt::format("it is also given as --{}", option),
                       "Choose another name with -o.");
  }
  data::require_writable(path);
  if (!std::filesystem::exists(path) || arguments.flag("force")) return;
  const bool can_resume =
      arguments.knows("resume") && is_own_work(witness.empty() ? path : witness);
  if (can_resume && arguments.flag("resume")) return;
  throw InputError(path, "it exists already",
                   fmt::format("Choose another name with -o, {}or replace it with --force.",
                               can_resume ? "go on with --resume, " : ""));
}

void claim_folder(const Path& folder, const Arguments& arguments) {
  namespace fs = std::filesystem;
  if (fs::exists(folder) && !fs::is_directory(folder))
    throw InputError(folder, "this is a file, and the results are a folder",
                     "Choose another name with -o.");
  const Path data = arguments.text("data").value_or("");
  const Path parent = fs::weakly_canonical(fs::absolute(folder / ".."));
  const auto holds_pictures = [&] {
    return fs::exists(folder) &&
           std::ranges::any_of(data::list_folder(folder), [](const Path& entry) {
             return data::is_picture(entry) &&
                    entry.filename().native().find("generator") == std::string::npos;
           });
  };
  if (is_same_file(folder, data) ||
      (is_same_file(parent, data) && data::split_named(data::last_name(folder))) ||
      ((is_same_file(parent, data) || is_same_file(parent / "..", data)) && holds_pictures()))
    throw InputError(folder, "it is part of the data, which would then be read otherwise",
                     "Choose another folder with -o.");
}

Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions) {
  Path path = arguments.path("output");
  if (std::ranges::count(extensions, data::lower(path.extension().native())) == 0) {
    arguments.reject("output",
                     fmt::format("a name that ends in {}", fmt::join(extensions, " or ")));
  }
  claim(path, arguments);
  return path;
}

Arguments forced(Arguments arguments) {
  arguments.set("force", "true");
  return arguments;
}

}  // namespace faultline::apps
