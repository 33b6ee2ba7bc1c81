#include <algorithm>
#include <regex>

#include "core/text.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_CASE("a folder includes only those below it, and only apps prints" *
          doctest::test_suite("apps")) {
  const std::vector<std::string> layers{"core",   "data",    "oracle", "gan",  "search",
                                        "repair", "ranking", "engine", "apps", "tests"};
  const std::regex printing(R"(std::c(out|err|log)\b|\bf?printf\(|fmt::print|<iostream>)");
  int includes = 0;
  for (auto layer = layers.begin(); *layer != "tests"; ++layer) {
    for (const auto& file : std::filesystem::recursive_directory_iterator(source_file(*layer))) {
      if (!file.is_regular_file()) continue;
      const std::string text = contents(file);
      CAPTURE(file.path());
      if (*layer != "apps") CHECK_FALSE(std::regex_search(text, printing));
      for (const std::string& line : split(text, "\n")) {
        if (!line.starts_with("#include \"")) continue;
        ++includes;
        CHECK_MESSAGE(std::ranges::find(layers, split(line, "\"/").at(1)) <= layer, line);
      }
    }
  }
  CHECK(includes > 100);
}

}  // namespace faultline::tests
