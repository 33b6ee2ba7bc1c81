#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace faultline::data {

inline constexpr int kImageNetClasses = 1000;

/// The place among ImageNet's classes of a WordNet id, such as "n01440764".
std::optional<int> imagenet_class(const std::string& id);

/// For people: each WordNet id of ImageNet becomes its class's name, and others are printable.
std::vector<std::string> readable_names(std::vector<std::string> names);

/// The texts in data/tables, by name.
const std::map<std::string, std::string>& embedded_tables();

}  // namespace faultline::data
