#include "data/class_names.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/imagenet.hpp"

namespace faultline::data {

ImageSet as_classes_of(ImageSet set, const std::vector<std::string>& class_names,
                       const Dataset& real, const Path& path) {
  const std::vector<std::string>& known = real.class_names;
  const auto numbered = [](const auto& names) {
    return names == numbered_classes(static_cast<int>(names.size()));
  };
  const bool named = std::ranges::all_of(
      class_names, [&](const std::string& name) { return std::ranges::count(known, name) == 1; });
  const bool counted = numbered(class_names)
                           ? class_names.size() <= known.size()
                           : numbered(known) && class_names.size() == known.size();
  if (set.labels.size() != set.count() || !(named || counted || class_names == known)) {
    throw InputError(path, "its images are not labelled with the classes of " + real.path.native(),
                     "Give them the same class names, or class numbers.");
  }
  for (int& label : set.labels) {
    if (named)
      label = static_cast<int>(std::ranges::find(known, class_names[label]) - known.begin());
  }
  return set;
}

int class_or_any(const std::string& word, const std::vector<std::string>& class_names,
                 const std::string& place) {
  if (const auto name = std::ranges::find(class_names, word); name != class_names.end())
    return static_cast<int>(name - class_names.begin());
  if (const auto names = readable_names(class_names); std::ranges::count(names, word) == 1)
    return static_cast<int>(std::ranges::find(names, word) - names.begin());
  if (word == "*") return kAnyClass;
  const int number = parse_whole(word).value_or(-1);
  if (number >= 0 && number < std::ssize(class_names)) return number;
  throw InputError(
      place, "there is no class " + quote(word),
      fmt::format("Give a class's name, such as {}, its number from 0 to {}, or * for any.",
                  quote(class_names.at(0)), class_names.size() - 1));
}

}  // namespace faultline::data
