#include "oracle/detection/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

constexpr double kEqualAccuracy = 0.005;
constexpr double kEqualInSmallSample = 0.03;
/// A resizing that nobody stated must get so many more images right than the plain one.
constexpr double kResizingHandicap = 10;
/// BGR must lead by so much more to rule RGB out, since a model that ignores colour differs by
/// chance.
constexpr double kBgrHandicap = 0.01;
/// A lead of so many standard errors may be chance, and must not overrule the more usual way.
constexpr double kChanceLead = 1.5;

/// NaN is a fault of the model, and must not count for or against a scaling. So where an attempt
/// has no answer, it is scored by that of the best one.
void score(std::vector<Attempt>& attempts, std::span<const int> labels) {
  const auto is_scored = [&](const Attempt& made) {
    return !labels.empty() && made.log_probabilities.cols() > std::ranges::max(labels);
  };
  const Matrix best = std::ranges::max_element(attempts, {}, [&](const Attempt& made) {
                        return is_scored(made) ? accuracy(made.log_probabilities, labels) : 0;
                      })->log_probabilities;
  for (Attempt& made : attempts) {
    if (!is_scored(made)) continue;
    Matrix filled = made.log_probabilities;
    for (Index row = 0;
         row < filled.rows() && filled.cols() == best.cols() && !made.answered.empty(); ++row) {
      if (filled(row, 0) == kNotANumberScore) filled.row(row) = best.row(row);
    }
    made.accuracy = accuracy(filled, labels);
    made.unordered = std::max(made.unordered, made.accuracy);
    for (Index row = 0; row < filled.rows(); ++row) {
      if (answer_of(filled, row) == kNoAnswer)
        filled.row(row).fill(-std::log(static_cast<float>(filled.cols())));
    }
    made.brier = brier_score(filled, labels);
    made.loss = cross_entropy(filled, labels);
  }
}

double answered_share(const Attempt& made) {
  return static_cast<double>(made.answered.size()) /
         static_cast<double>(made.log_probabilities.rows());
}

std::vector<std::size_t> outputs_above_chance(const std::vector<Attempt>& attempts,
                                              std::size_t classes) {
  constexpr double kShareOfBestLead = 0.3;
  const double best = std::ranges::max(attempts, {}, &Attempt::unordered).unordered;
  const double chance = std::min(best, 1.0 / static_cast<double>(classes));
  std::set<std::size_t> outputs;
  for (const Attempt& made : attempts) {
    if (made.unordered >= std::lerp(chance, best, kShareOfBestLead))
      outputs.insert(made.mapping.output);
  }
  return {outputs.begin(), outputs.end()};
}

std::vector<Attempt> shortlist(std::vector<Attempt> attempts, double gap, std::size_t most) {
  double best = 0;
  for (const Attempt& made : attempts) best = std::max(best, made.unordered * answered_share(made));
  std::erase_if(attempts, [&](const Attempt& made) { return made.unordered < best - gap; });
  // On a few images the loss tells more than the accuracy, but only once the class order is known.
  const bool has_order =
      std::ranges::any_of(attempts, [](const Attempt& made) { return made.accuracy >= 0.5; });
  // The first is the plainest, so it always stays.
  while (attempts.size() > most) {
    attempts.erase(std::ranges::max_element(
        attempts.begin() + 1, attempts.end(), {},
        [&](const Attempt& made) { return has_order ? made.loss : -made.unordered; }));
  }
  return attempts;
}

void keep_best(std::vector<Attempt>& attempts, bool is_small_sample) {
  const auto merit = [](const Attempt& made) {
    return made.accuracy - (made.form.resizing ? kResizingHandicap : 0) /
                               static_cast<double>(made.log_probabilities.rows());
  };
  const auto sure_merit = [&](const Attempt& made) {
    return merit(made) - (made.scaling.bgr ? kBgrHandicap : 0);
  };
  const Attempt best = *std::ranges::max_element(attempts, {}, sure_merit);
  std::erase_if(attempts, [&](const Attempt& made) {
    const Index rows = best.log_probabilities.rows();
    double differing = 0;
    for (Index row = 0; row < rows && made.mapping.columns == best.mapping.columns; ++row)
      differing +=
          answer_of(made.log_probabilities, row) != answer_of(best.log_probabilities, row) ? 1 : 0;
    return merit(made) <
           sure_merit(best) -
               std::max(is_small_sample ? kEqualInSmallSample : kEqualAccuracy,
                        kChanceLead * std::sqrt(differing) / static_cast<double>(rows));
  });
  const auto plainest = std::ranges::find_if(attempts, [&](const Attempt& made) {
    return std::ranges::none_of(attempts,
                                [&](const Attempt& other) { return made.is_beaten_by(other); });
  });
  std::rotate(attempts.begin(), plainest, plainest + 1);
}

}  // namespace faultline::oracle
