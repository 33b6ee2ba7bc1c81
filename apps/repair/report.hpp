#pragma once

#include "apps/cli/console.hpp"
#include "data/images.hpp"

/// What `retrain` did, for people. `result` is retrain.json.
namespace faultline::apps {

std::string repair_verdict(const Json& result);
std::string repair_text(const Json& result);

/// A held-out finding, with the classes' names.
struct RepairExample {
  data::Images image;
  std::string label;
  std::string before;
  std::string after;
};
std::string repair_page(const Json& result, const std::vector<RepairExample>& examples);

}  // namespace faultline::apps
