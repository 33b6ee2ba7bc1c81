#include "oracle/detection/scoring.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "oracle/scores/intervals.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

constexpr double kEqualAccuracy = 0.005;
constexpr double kEqualInSmallSample = 0.03;
/// A resizing that nobody stated must get so many more images right than the plain one.
constexpr double kResizingPenalty = 10;
/// BGR must lead by so much more to rule RGB out, since a model that ignores colour differs by
/// chance.
constexpr double kBgrPenalty = 0.01;
/// A lead of so many standard errors may be chance, and must not overrule the more usual way.
constexpr double kChanceLead = 1.5;

/// NaN is a fault of the model, and must not count for or against a scaling. So where an attempt
/// has no answer, it is scored by that of the best one.
void score(std::vector<Attempt>& attempts, std::span<const int> labels) {
  const auto is_scored = [&](const Attempt& attempt) {
    return !labels.empty() && attempt.log_probabilities.cols() > std::ranges::max(labels);
  };
  const Matrix best = std::ranges::max_element(attempts, {}, [&](const Attempt& attempt) {
                        return is_scored(attempt) ? accuracy(attempt.log_probabilities, labels) : 0;
                      })->log_probabilities;
  for (Attempt& attempt : attempts) {
    if (!is_scored(attempt)) continue;
    Matrix filled = attempt.log_probabilities;
    for (Index row = 0;
         row < filled.rows() && filled.cols() == best.cols() && !attempt.answered.empty(); ++row) {
      if (filled(row, 0) == kNotANumberScore) filled.row(row) = best.row(row);
    }
    attempt.accuracy = accuracy(filled, labels);
    attempt.unordered = std::max(attempt.unordered, attempt.accuracy);
    for (Index row = 0; row < filled.rows(); ++row) {
      if (answer_of(filled, row) == kNoAnswer)
        filled.row(row).fill(-std::log(static_cast<float>(filled.cols())));
    }
    attempt.brier = brier_score(filled, labels);
    attempt.loss = cross_entropy(filled, labels);
  }
}

double answered_share(const Attempt& attempt) {
  return static_cast<double>(attempt.answered.size()) /
         static_cast<double>(attempt.log_probabilities.rows());
}

std::vector<std::size_t> outputs_above_chance(const std::vector<Attempt>& attempts,
                                              std::size_t classes) {
  constexpr double kShareOfBestLead = 0.3;
  const double best = std::ranges::max(attempts, {}, &Attempt::unordered).unordered;
  const double chance = std::min(best, 1.0 / static_cast<double>(classes));
  std::set<std::size_t> outputs;
  for (const Attempt& attempt : attempts) {
    if (attempt.unordered >= std::lerp(chance, best, kShareOfBestLead))
      outputs.insert(attempt.mapping.output);
  }
  return {outputs.begin(), outputs.end()};
}

std::vector<Attempt> shortlist(std::vector<Attempt> attempts, double gap, std::size_t most) {
  double best = 0;
  for (const Attempt& attempt : attempts)
    best = std::max(best, attempt.unordered * answered_share(attempt));
  std::erase_if(attempts, [&](const Attempt& attempt) { return attempt.unordered < best - gap; });
  // On a few images the loss tells more than the accuracy, but only once the class order is known.
  const bool has_order =
      std::ranges::any_of(attempts, [](const Attempt& attempt) { return attempt.accuracy >= 0.5; });
  // The first is the plainest, so it always stays.
  while (attempts.size() > most) {
    attempts.erase(std::ranges::max_element(
        attempts.begin() + 1, attempts.end(), {},
        [&](const Attempt& attempt) { return has_order ? attempt.loss : -attempt.unordered; }));
  }
  return attempts;
}

void drop_losers(std::vector<Attempt>& attempts, bool keeps_equals) {
  // By how much of the loss another must lead: to be clearly better, and to displace a plainer way.
  constexpr double kClearLead = 0.2;
  constexpr double kLeadOverPlainer = 0.1;
  const auto lead = [](const Attempt& better, const Attempt& worse) {
    const Eigen::ArrayXf gains = (worse.usual_losses - better.usual_losses).array();
    const auto count = static_cast<double>(gains.size());
    const double loss = std::max(0.2F, worse.usual_losses.mean());
    const double deviation = std::sqrt((gains - gains.mean()).square().sum() / (count - 1));
    // A few images must be very sure. Later the race must end, and a close guess does little harm.
    const double reach = (1 + 10 / count) * deviation / std::sqrt(count);
    return Interval{gains.mean() / loss, (gains.mean() - reach) / loss,
                    (gains.mean() + reach) / loss};
  };
  const Attempt best = std::ranges::min(
      attempts, {}, [](const Attempt& attempt) { return attempt.usual_losses.mean(); });
  std::vector<Attempt> kept;
  for (Attempt& attempt : attempts) {
    const bool resizes_otherwise = attempt.form.resizing != attempts[0].form.resizing;
    const auto stays_ahead = [&](const Attempt& plainer) {
      return lead(attempt, plainer).high < (resizes_otherwise ? kClearLead : kLeadOverPlainer);
    };
    if (lead(best, attempt).low > kClearLead ||
        ((resizes_otherwise || !keeps_equals) && std::ranges::any_of(kept, stays_ahead)))
      continue;
    kept.push_back(attempt);
  }
  attempts = std::move(kept);
}

void keep_best(std::vector<Attempt>& attempts, bool is_small_sample) {
  const auto merit = [](const Attempt& attempt) {
    return attempt.accuracy - (attempt.form.resizing ? kResizingPenalty : 0) /
                                  static_cast<double>(attempt.log_probabilities.rows());
  };
  const auto sure_merit = [&](const Attempt& attempt) {
    return merit(attempt) - (attempt.scaling.bgr ? kBgrPenalty : 0);
  };
  const Attempt best = *std::ranges::max_element(attempts, {}, sure_merit);
  std::erase_if(attempts, [&](const Attempt& attempt) {
    const Index rows = best.log_probabilities.rows();
    double differing = 0;
    for (Index row = 0; row < rows && attempt.mapping.columns == best.mapping.columns; ++row)
      differing +=
          answer_of(attempt.log_probabilities, row) != answer_of(best.log_probabilities, row) ? 1
                                                                                              : 0;
    return merit(attempt) <
           sure_merit(best) -
               std::max(is_small_sample ? kEqualInSmallSample : kEqualAccuracy,
                        kChanceLead * std::sqrt(differing) / static_cast<double>(rows));
  });
  const auto plainest = std::ranges::find_if(attempts, [&](const Attempt& attempt) {
    return std::ranges::none_of(attempts,
                                [&](const Attempt& other) { return attempt.is_beaten_by(other); });
  });
  std::rotate(attempts.begin(), plainest, plainest + 1);
}

}  // namespace faultline::oracle
