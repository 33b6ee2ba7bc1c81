#pragma once

#include "apps/runs/finding_pool.hpp"
#include "oracle/repair/measures.hpp"

namespace faultline::apps {

/// Those that `retrain` and `export` share.
Options selection_options();

/// What `--select`, `--measure`, `--budget` and `--epsilon` ask for.
class SelectionChoice {
 public:
  explicit SelectionChoice(const Arguments& arguments);

  [[nodiscard]] bool needs_measures() const { return selection_ != oracle::Selection::random; }
  [[nodiscard]] bool needs_data() const { return share_.has_value(); }
  [[nodiscard]] Matrix measures(const oracle::Gradients& model, const FindingPool& pool) const;
  /// Rows of the `measures`, which need no columns for a random choice. A budget in percent is of
  /// the `real_images`.
  [[nodiscard]] std::vector<std::size_t> rows(const Matrix& measures, std::size_t real_images,
                                              const data::Random& random) const;
  /// `--epsilon`, or else RobOT's for such images.
  [[nodiscard]] float epsilon(data::ImageShape shape) const;
  [[nodiscard]] Json json() const;

 private:
  oracle::Selection selection_;
  oracle::Measure measure_;
  std::optional<std::int64_t> count_;
  std::optional<double> share_;
  std::optional<float> epsilon_;
};

}  // namespace faultline::apps
