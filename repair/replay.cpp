#include "repair/replay.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace faultline::repair {

data::Dataset dataset_of(const Path& run, const data::Findings& findings) {
  data::ImageSet set{findings.images, {}};
  for (const data::Finding& finding : findings.records) set.labels.push_back(finding.label);
  return {.path = run,
          .class_names = findings.class_names,
          .splits = {{data::Split::whole, std::move(set)}},
          .holds_findings = true};
}

bool is_of_reference(const RunResult& summary, int model) {
  return summary.method == kGateMethod && model == 0;
}

void add_other_checks(const GateResult& gate, const RunResult& summary, ReplayResult& result) {
  for (const GateCheck& check : gate.checks) {
    const bool is_kept =
        check.verdict == GateVerdict::fail &&
        (check.name == "weaknesses" ||
         (is_one_of(check.name, {"real images", "classes"}) && !summary.real_losses.empty()));
    if (check.verdict == gate.verdict && gate.verdict != GateVerdict::pass && !is_kept)
      result.not_measured.push_back(
          fmt::format("The gate's check {} did not pass, and only a new gate measures that.",
                      quote(check.name)));
  }
}

GateVerdict verdict_of_replay(const ReplayResult& result) {
  GateVerdict verdict = result.not_measured.empty() ? GateVerdict::pass : GateVerdict::inconclusive;
  for (const ReplayedModel& model : result.models) {
    if (model.changed.value_or(model.wrong) > 0) return GateVerdict::fail;
    for (const auto* list : {&model.weaknesses, &model.real_losses}) {
      for (const RemeasuredWeakness& now : list->value_or(std::vector<RemeasuredWeakness>())) {
        if (now.status == "open") return GateVerdict::fail;
        if (now.status != "closed") verdict = GateVerdict::inconclusive;
      }
    }
  }
  return verdict;
}

}  // namespace faultline::repair
