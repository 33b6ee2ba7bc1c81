#include "oracle/detection/scoring.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

constexpr double kEqualAccuracy = 0.005;
constexpr double kEqualInSmallSample = 0.03;
/// A resizing that nobody stated must get so many more images right than the plain one.
constexpr double kResizingHandicap = 10;
/// BGR must lead by so much more to rule RGB out, since a model that ignores colour differs by
/// chance.
constexpr double kBgrHandicap = 0.01;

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
  const double least = sure_merit(*std::ranges::max_element(attempts, {}, sure_merit)) -
                       (is_small_sample ? kEqualInSmallSample : kEqualAccuracy);
  std::erase_if(attempts, [&](const Attempt& made) { return merit(made) < least; });
  const auto plainest = std::ranges::find_if(attempts, [&](const Attempt& made) {
    return std::ranges::none_of(attempts,
                                [&](const Attempt& other) { return made.is_beaten_by(other); });
  });
  std::rotate(attempts.begin(), plainest, plainest + 1);
}

}  // namespace faultline::oracle
