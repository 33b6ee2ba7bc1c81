#include "data/results/upgrade.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "data/results/results.hpp"

namespace faultline::data {

void upgrade_result(Json& result) {
  if (result.value("format_version", Json(1)) > 1 || !result.contains("settings") ||
      !result["settings"].is_object())
    return;
  // The first release kept a fuzzer's numbers as they were typed.
  for (const char* key : {"epsilon", "step", "guide-threshold", "novelty"}) {
    const auto value = result["settings"].find(key);
    if (value == result["settings"].end() || !value->is_string()) continue;
    if (const auto number = parse_number(value->get<std::string>()))
      *value = fmt::format("{}", *number);
  }
  // It called a run on real images reliable under any referee.
  const Json::json_pointer accepted("/referee/accepted");
  if (result.value("method", Json()) != kGateMethod && result.contains(accepted) &&
      result[accepted] < 0.5)
    result[result.contains("reliable_before_review") ? "reliable_before_review" : "reliable"] =
        false;
}

}  // namespace faultline::data
