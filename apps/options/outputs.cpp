#include "apps/options/outputs.hpp"

#include <fmt/ranges.h>
#include "data/error.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"

namespace faultline::apps {

Options output_options(const std::string& value, const std::string& help) {
  return {{"output,o", value, help}, {"force", "", "Replace an existing result."}};
}

void claim(const Path& path, const Arguments& arguments) {
  if (!data::ranks::is_first()) return;
  data::require_writable(path);
  if (std::filesystem::exists(path) && !arguments.flag("force")) {
    throw InputError(path, "it exists already",
                     fmt::format("Choose another name with -o, {}or replace it with --force.",
                                 arguments.knows("resume") ? "go on with --resume, " : ""));
  }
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
