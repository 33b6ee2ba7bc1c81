#include "engine/field/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/report/field_words.hpp"

namespace faultline {
namespace {

/// With fewer, a camera that is far from the field would seldom be found out.
constexpr std::int64_t kFewestToPass = 100;

}  // namespace

GateCheck field_check(const FieldResult& field, const std::vector<std::string>& models) {
  GateCheck check{.name = "field", .verdict = GateVerdict::inconclusive};
  check.reason = fmt::format("{}", fmt::join(field_sentences(field, models), " "));
  const bool is_bounded =
      field.disagreement && field.disagreement->interval[1] <= field.disagreement->allowance[1];
  const bool camera_counts = field.camera && field.camera->status != kUnexplained;
  if (field.review && field.review->verdict != "inconclusive") {
    check.verdict = field.review->verdict == "pass" ? GateVerdict::pass : GateVerdict::fail;
  } else if (field.review && field.disagreement &&
             field.review->drop > field.disagreement->allowance[1]) {
    return check;  // A person's labels count for more than a camera.
  } else if (is_bounded) {
    check.verdict = GateVerdict::pass;
  } else if (camera_counts) {
    const std::int64_t tested =
        field.test ? field.test->pictures : field.camera->pictures + field.camera->held_back;
    if (tested >= kFewestToPass) {
      check.verdict = GateVerdict::pass;
    } else {
      check.reason += fmt::format(
          " The camera was tested on only {} pictures, and a pass needs {}. Add pictures or time.",
          tested, kFewestToPass);
    }
  }
  return check;
}

}  // namespace faultline
