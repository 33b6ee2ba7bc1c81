#include "oracle/criteria/criterion.hpp"
#include "oracle/models/output_mapping.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {
namespace {

/// Two top log-probabilities that are this close are a tie: rounding could swap them.
constexpr float kTieMargin = 1e-4F;

class TopClass final : public Criterion {
 public:
  [[nodiscard]] Answer judge(const Matrix& scores, Index row, int label) const override {
    const int answer = answer_of(scores, row);
    if (answer == kNoAnswer)
      return {.margin = kNoOutputLogit, .is_nan = scores(row, 0) == kNotANumberScore};
    const float lead = margin(scores, row, answer);
    // In an exact tie, the first class wins on any machine.
    return {.label = answer,
            .margin = margin(scores, row, label),
            .is_right = answer == label,
            .is_tie = lead < kTieMargin,
            .is_near_tie = lead < kTieMargin && lead > 0};
  }
};

}  // namespace

const Criterion& top_class_criterion() {
  static const TopClass criterion;
  return criterion;
}

}  // namespace faultline::oracle
