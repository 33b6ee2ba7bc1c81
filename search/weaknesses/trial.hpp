#pragma once

#include <functional>
#include <span>
#include <vector>

#include "data/edits.hpp"
#include "oracle/criteria/criterion.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline::search {

/// A real image with some edits, and what the models made of it.
struct Trial {
  using IsWaived = std::function<bool(const Trial&, int answer)>;

  /// Takes each model's answer. A mistake may be waived only where some model is right.
  void take(std::span<const oracle::Answer> own, const IsWaived& is_waived);

  std::size_t row = 0;
  data::Edits edits;
  /// A lone model is compared with itself on this real image, as it is.
  std::size_t baseline_row = row;
  std::vector<int> answers;  ///< One for each model.
  /// Likewise, and then for a lone model's baseline. A waived mistake counts as right.
  std::vector<bool> is_right;
  /// For each of those, the log-odds of the label against the best other output.
  std::vector<float> margins;
};

/// Two places in `Trial::is_right`, of which the first is suspected to be the worse.
struct Comparison {
  int weaker = 0;
  int other = 1;

  bool operator==(const Comparison&) const = default;
  /// 1 when only the weaker is wrong, -1 when only the other is, and else 0.
  [[nodiscard]] int loss(const Trial& trial) const {
    return (trial.is_right[other] ? 1 : 0) - (trial.is_right[weaker] ? 1 : 0);
  }
};

struct TrialCounts {
  TrialCounts() = default;
  TrialCounts(std::span<const Trial> trials, Comparison comparison);
  void add(const Trial& trial, Comparison comparison);

  [[nodiscard]] double accuracy() const { return 1.0 * right / std::max(1, total); }
  [[nodiscard]] double other_accuracy() const { return accuracy() + drop(); }
  [[nodiscard]] double drop() const { return 1.0 * (lost - gained) / std::max(1, total); }
  [[nodiscard]] oracle::PairedCounts paired() const {
    return {1.0 * lost, 1.0 * gained, 1.0 * total};
  }

  int total = 0;
  int right = 0;  ///< The weaker's.
  int lost = 0;
  int gained = 0;
};

/// With the trials of each picture pooled. `pictures` gives that of each row.
oracle::PairedCounts pooled_counts(std::span<const Trial> trials, Comparison comparison,
                                   std::span<const int> pictures);

/// `Comparison::loss`, but a near miss counts in part. Its mean is about the same and far less
/// noisy, so it steers the search. No reported figure comes from it.
class SoftLoss {
 public:
  SoftLoss() = default;
  /// What is near goes by each model's margins in these, since models scale their scores freely.
  SoftLoss(std::span<const Trial> unedited, double width_per_usual_margin);

  double operator()(const Trial& trial, Comparison comparison) const;
  /// The median size of that model's margins. 0 where it is not known.
  [[nodiscard]] double usual_margin(std::size_t model) const {
    return model < usual_margins_.size() ? usual_margins_[model] : 0;
  }

 private:
  std::vector<double> usual_margins_;
  std::vector<double> widths_;
};

}  // namespace faultline::search
