#include "data/imagenet.hpp"

#include "core/text.hpp"

namespace faultline::data {
namespace {

struct ImageNetClass {
  int place = 0;
  std::string name;
};

const ImageNetClass* class_with_id(const std::string& id) {
  static const auto by_id = [] {
    std::map<std::string, ImageNetClass> all;
    for (const std::string& line : split(embedded_tables().at("imagenet.txt"), "\n")) {
      const std::size_t space = line.find(' ');
      all.emplace(line.substr(0, space),
                  ImageNetClass{static_cast<int>(all.size()), line.substr(space + 1)});
    }
    return all;
  }();
  const auto found = by_id.find(id);
  return found == by_id.end() ? nullptr : &found->second;
}

}  // namespace

std::optional<int> imagenet_class(const std::string& id) {
  const ImageNetClass* known = class_with_id(id);
  return known != nullptr ? std::optional(known->place) : std::nullopt;
}

std::vector<std::string> readable_names(std::vector<std::string> names) {
  for (std::string& name : names) {
    const ImageNetClass* known = class_with_id(name);
    name = known != nullptr ? known->name : printable(name);
  }
  return names;
}

}  // namespace faultline::data
