#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "data/results/figures.hpp"

namespace faultline {

template <class Value>
std::optional<Value> value_named(const Named<Value>& values, std::string_view name) {
  const auto found = std::ranges::find(values, name, &std::pair<std::string, Value>::first);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace faultline
