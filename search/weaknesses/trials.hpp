#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_set>
#include <vector>

#include "core/monitor.hpp"
#include "core/random.hpp"
#include "search/weaknesses/rule.hpp"
#include "search/weaknesses/setup.hpp"

namespace faultline::search {

/// What may be lost under the rule, where the other model is so accurate.
oracle::Allowance allowance_of(const WeaknessSetup& setup, const Rule& rule, double other_accuracy);

/// One side of the split of the real images.
struct RowsByClass : std::map<int, data::Rows> {
  [[nodiscard]] data::Rows taken_by(const Rule& rule, const data::ImageSet& images) const;
  /// The same classes without the rule's conditions, or else the other classes.
  [[nodiscard]] data::Rows outside(const Rule& rule, const data::ImageSet& images) const;
};

/// What a search may know of the real images. `HeldOut` makes it.
struct SearchSet {
  RowsByClass rows;
  std::vector<bool> has_row;
  std::vector<int> pictures;        ///< Of each row; the same for near duplicates.
  std::vector<double> class_sizes;  ///< The data's images of each class.
};

/// One search's trials of the searched images, within its budget.
class Trials {
 public:
  /// Keeps references to all three. Every rank makes the same calls.
  Trials(const WeaknessSetup& setup, const SearchSet& set, Monitor& monitor);

  /// Fills in the answers. After a stop, they are all wrong. Throws on a held-out image.
  void run(std::span<Trial> trials);
  /// So many of the rule's searched images, each once before any twice; without edits, never twice.
  [[nodiscard]] std::vector<Trial> draw(const Rule& rule, std::size_t count, Random& random) const;

  /// By class, for each class that has any.
  [[nodiscard]] const RowsByClass& searched() const { return searched_; }
  [[nodiscard]] std::int64_t searched_count() const;
  [[nodiscard]] double class_size(int label) const { return set_.class_sizes.at(label); }
  [[nodiscard]] int picture_of(std::size_t row) const { return set_.pictures[row]; }
  [[nodiscard]] int label_of(const Trial& trial) const { return setup.images().labels[trial.row]; }
  [[nodiscard]] bool has_lone_model() const { return setup.runner.model_count() == 1; }

  /// An unedited image counts once, whether or not the runner knew it. So the results do not depend
  /// on what was asked before.
  [[nodiscard]] std::int64_t spent() const { return spent_; }
  /// The budget, which a limit on time may have made smaller.
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  /// With the time of any attempt before a kill.
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  /// Lowers the budget to what so many more seconds allow.
  void fit_budget_to_time(double seconds);
  /// Sets it again from the rate so far, for the rest of the setup's time.
  void refit_budget();
  /// Saves the journal, and ends the progress.
  void finish();

  const WeaknessSetup& setup;

 private:
  friend class HeldOut;

  void answer(std::span<Trial> trials, Runner::Pixels pixels);
  /// The least over the ranks of what `decide` gives, unless an earlier attempt has settled it.
  void set_budget(const std::function<double()>& decide);

  const SearchSet& set_;
  Monitor& monitor_;
  RowsByClass searched_;
  std::unordered_set<std::size_t> counted_;  ///< The rows that were tried unedited.
  std::int64_t spent_ = 0;
  std::int64_t budget_;
  int budgets_set_ = 0;
  Stopwatch clock_;
  std::int64_t runner_queries_;  ///< This and the next are as they were at the start.
  double runner_seconds_;
};

/// The pixels of these trials.
data::Images images_of(std::span<const Trial> trials, const data::ImageSource& real);

}  // namespace faultline::search
