#pragma once

#include <optional>
#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/images.hpp"
#include "data/results/results.hpp"
#include "engine/options.hpp"
#include "engine/runs/run_findings.hpp"
#include "oracle/gradients/gradients.hpp"
#include "oracle/repair/measures.hpp"
#include "oracle/scores/set_scores.hpp"

namespace faultline {

/// Chooses among findings as `--select`, `--measure`, `--budget` and `--epsilon` ask.
class SelectionChoice {
 public:
  explicit SelectionChoice(const SelectionOptions& options);

  [[nodiscard]] bool needs_measures() const { return selection_ != oracle::Selection::random; }
  [[nodiscard]] bool needs_data() const { return budget_ && budget_->is_percent; }
  [[nodiscard]] Matrix measures(const oracle::Gradients& model,
                                const repair::FindingPool& pool) const;
  /// Rows of the `measures`, which need no columns for a random choice. A budget in percent is of
  /// the `real_images`.
  [[nodiscard]] std::vector<std::size_t> rows(const Matrix& measures, std::size_t real_images,
                                              const Random& random) const;
  /// `--epsilon`, or else RobOT's for such images.
  [[nodiscard]] float epsilon(data::ImageShape shape) const;
  [[nodiscard]] SelectionInfo info() const;

 private:
  oracle::Selection selection_;
  oracle::Measure measure_;
  std::optional<Amount> budget_;
  std::optional<float> epsilon_;
};

}  // namespace faultline
