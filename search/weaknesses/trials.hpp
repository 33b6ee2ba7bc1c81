#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/budget.hpp"
#include "core/matrix.hpp"
#include "core/monitor.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/scores/decision.hpp"
#include "search/weaknesses/answer_journal.hpp"
#include "search/weaknesses/queries.hpp"
#include "search/weaknesses/rule.hpp"
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

struct WeaknessSetup {
  std::vector<const oracle::Classifier*> models;
  const data::ImageSet& images;  ///< Real ones, on which the models were not trained.
  data::ImageShape shape;        ///< They are brought to this before they are edited.
  data::EditRanges ranges;
  Budget budget;  ///< It must have a count.
  std::uint64_t seed = 0;
  int most_conditions = 3;
  oracle::Allowances allowances;
  bool tests_only_last = false;  ///< As a gate does, which has no use for the reference's faults.
  /// The data's images of each class, where `images` is a sample with other shares.
  std::vector<double> class_sizes;
  double significance = oracle::kSignificance;  ///< The chance of any false claim.
  /// Features in which images that look alike are near each other.
  std::function<Matrix(data::ImageView)> embed;
  std::function<bool(const Trial&, int answer)> is_waived;  ///< May be empty.
  std::string stage = "weaknesses";                         ///< For progress.
  data::Journal journal;
  bool edits_on_device = false;  ///< Those of the searched images, but never of the held-out ones.
};

/// What may be lost under the rule, where the other model is so accurate.
oracle::Allowance allowance_of(const WeaknessSetup& setup, const Rule& rule, double other_accuracy);

/// Parts the real images into those to search and those to confirm on, and runs the models.
class Trials {
 public:
  /// Keeps references to both. Every rank makes the same calls, and they share the queries.
  Trials(const WeaknessSetup& setup, Monitor& monitor);

  /// Fills in the answers. After a stop, they are all wrong.
  void run(std::span<Trial> trials);
  /// So many of the rule's searched images, each once before any twice; without edits, never twice.
  [[nodiscard]] std::vector<Trial> draw(const Rule& rule, std::size_t count, Random& random) const;
  /// Up to so many of its held-out images, at most one of each picture, with the data's shares of
  /// the classes.
  [[nodiscard]] std::vector<Trial> draw_held_out(const Rule& rule, std::size_t count,
                                                 Random& random) const;

  /// By class, for each class that has any.
  [[nodiscard]] const std::map<int, std::vector<std::size_t>>& searched() const {
    return searched_;
  }
  [[nodiscard]] std::int64_t searched_count() const;
  [[nodiscard]] std::int64_t held_out_pictures() const { return held_out_pictures_; }
  /// How many pictures the rule has on one side of the split.
  [[nodiscard]] std::int64_t pictures_of(const Rule& rule, bool held_out) const;
  /// The data's images of a class.
  [[nodiscard]] double class_size(int label) const { return class_sizes_.at(label); }
  [[nodiscard]] int picture_of(std::size_t row) const { return pictures_[row]; }
  [[nodiscard]] int label_of(const Trial& trial) const { return setup.images.labels[trial.row]; }
  [[nodiscard]] bool has_lone_model() const { return setup.models.size() == 1; }

  [[nodiscard]] std::int64_t spent() const { return spent_; }
  /// The budget, which a limit on time may have made smaller.
  [[nodiscard]] std::int64_t budget() const { return budget_; }

  /// Lowers the budget to what so many more seconds allow.
  void fit_budget_to_time(double seconds);
  /// Sets it again from the rate so far, for the rest of the setup's time.
  void refit_budget();

  [[nodiscard]] const AnswerJournal& journal() const { return journal_; }

  const WeaknessSetup& setup;

 private:
  using RowsByClass = std::map<int, std::vector<std::size_t>>;

  void ask(std::vector<Trial*> trials);
  /// The least over the ranks of what `decide` gives, unless an earlier attempt has settled it.
  void set_budget(const std::function<double()>& decide);
  /// For each trial and model, the answer and then the margin.
  [[nodiscard]] Matrix answers_to(std::span<Trial* const> trials) const;
  [[nodiscard]] std::vector<std::size_t> rows_of(const Rule& rule, const RowsByClass& side) const;
  [[nodiscard]] std::vector<std::size_t> rows_outside(const Rule& rule,
                                                      const RowsByClass& side) const;

  Monitor& monitor_;
  Queries queries_;
  std::vector<int> pictures_;
  std::vector<bool> is_held_out_;  ///< By row.
  std::vector<double> class_sizes_;
  std::vector<double> kept_shares_;  ///< Of each class, to give a sample the data's shares.
  RowsByClass searched_;
  RowsByClass held_out_;
  std::int64_t held_out_pictures_ = 0;
  std::map<std::size_t, Trial> unedited_;  ///< By row, so that each is run only once.
  std::int64_t spent_ = 0;
  std::int64_t budget_;
  AnswerJournal journal_;
  std::int64_t asked_ = 0;  ///< Of those spent, the ones that did not come from the journal.
  double query_seconds_ = 0;
};

/// The pixels of these trials.
data::Images images_of(std::span<const Trial> trials, data::ImageView real, data::ImageShape shape);

}  // namespace faultline::search
