#include "oracle/criteria/criterion.hpp"

#include <algorithm>
#include <array>

namespace faultline::oracle {
namespace {

struct CriterionEntry {
  bool (*suits)(const OutputMapping&);
  const Criterion& (*get)();
};

/// A model gets the first that suits it.
constexpr std::array kCriteria{
    CriterionEntry{[](const OutputMapping&) { return true; }, top_class_criterion}};

}  // namespace

std::vector<Answer> Criterion::judge_all(const Matrix& scores, std::span<const int> labels) const {
  std::vector<Answer> answers(scores.rows());
  for (Index row = 0; row < scores.rows(); ++row) answers[row] = judge(scores, row, labels[row]);
  return answers;
}

const Criterion& criterion_for(const OutputMapping& mapping) {
  return std::ranges::find_if(kCriteria, [&](const auto& entry) { return entry.suits(mapping); })
      ->get();
}

double accuracy(std::span<const Answer> answers) {
  return static_cast<double>(std::ranges::count(answers, true, &Answer::is_right)) /
         std::max(1.0, static_cast<double>(answers.size()));
}

}  // namespace faultline::oracle
