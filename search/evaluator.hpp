#pragma once

#include <array>
#include <vector>

#include "core/budget.hpp"
#include "core/funnel.hpp"
#include "core/monitor.hpp"
#include "data/results/finding_store.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "oracle/referee/referee.hpp"
#include "search/runner.hpp"

namespace faultline::search {

/// Images that a method wants tested, as the uint8 pixels that would be stored.
struct Candidates {
  data::Images images;
  std::vector<data::Origin> origins;
};

/// The first of the four tests that a candidate did not pass.
enum class Outcome : std::uint8_t { not_failing, unrealistic, unlabelled, near_duplicate, finding };

/// A count for each `data::Space`.
using SpaceCounts = std::array<std::int64_t, data::kSpaceNames.size()>;

/// What a search has done.
struct SearchState {
  Funnel funnel;
  data::Findings findings;
  data::Findings unvetted;
  std::vector<std::int64_t> class_queries;  ///< May be empty.
  SpaceCounts space_queries{};
};

/// Candidates after the models and the referee have seen them.
struct EvaluatedBatch {
  Candidates candidates;
  Replies replies;
  std::vector<Outcome> outcomes;

  /// What `commit` needs of each candidate that may yet be a finding.
  struct Accepted {
    std::size_t row = 0;
    oracle::Verdict verdict;
    oracle::Fingerprints shifted;  ///< Empty where it has many shifts, which can take megabytes.
  };
  std::vector<Accepted> accepted;
  std::vector<std::size_t> contradicted;  ///< Rows that the referee accepts as another class.
  std::size_t findings_seen = 0;
};

/// Every method tests its images through this. It runs the models, applies the four
/// tests of a finding (failing, realistic, labelled, distinct), keeps the findings and charges the
/// budget.
///
/// A method works in rounds: it calls `evaluate` from any number of threads, and then `commit` from
/// one, in a fixed order. So results do not depend on the number of cores.
class Evaluator {
 public:
  /// Keeps references to the runner and the referee. Findings that would fill the memory wait in
  /// the `folder`, if there is one.
  Evaluator(const Runner& runner, const oracle::Referee& referee,
            const std::vector<std::string>& class_names, Budget budget, const Path& folder = {});

  /// From now on, also keeps the failures on which the referee abstains, with their asked class.
  void keep_unvetted() { keeps_unvetted_ = true; }

  /// From now on, findings record the name of the real image at their `source_row`.
  void name_sources(const data::ImageSource& sources) { sources_ = sources; }

  [[nodiscard]] EvaluatedBatch evaluate(Candidates candidates) const;
  /// Its two halves, for a method that offers only some of its failures, in the order of their
  /// rows.
  [[nodiscard]] EvaluatedBatch ask_models(Candidates candidates) const;
  void ask_referee(EvaluatedBatch& evaluated, std::span<const std::size_t> failing) const;
  /// Charges the queries and stores the findings. Settles the batch's outcomes.
  void commit(EvaluatedBatch& evaluated);

  /// Stores up to `most` of these edits of real images, on which the model `wrong` fails and
  /// the model `right`, if there is one, does not. They cost no queries. They must pass the
  /// tests that any finding does.
  void add_examples(Candidates candidates, int wrong, int right, std::size_t most);

  /// Goes on from an earlier search of so many `seconds`, which counts against the budget.
  void resume(const SearchState& earlier, double seconds);
  /// Charges another rank's queries, and stores those of its findings that are no near duplicates.
  /// Their `query` counts within its state.
  void absorb(const SearchState& other);
  /// Until this is called again, at most so many more queries are allowed.
  void ration(std::int64_t queries) { ceiling_ = funnel_.queries + queries; }

  /// Shares out the queries that are left among `batches` of up to `size`; later ones may get none.
  [[nodiscard]] std::vector<std::size_t> batch_budgets(std::size_t batches, std::size_t size) const;
  /// `SIZE_MAX` when only time is limited.
  [[nodiscard]] std::size_t queries_left() const {
    return ceiling_ ? std::max<std::int64_t>(0, *ceiling_ - funnel_.queries) : SIZE_MAX;
  }
  /// The share of the budget that is used up.
  [[nodiscard]] double spent() const { return budget_.spent(funnel_.queries, seconds()); }
  /// True once the time is up or a stop is asked for. A round then begins no further batch.
  [[nodiscard]] bool must_stop() const {
    return spent() >= 1 || (monitor_ != nullptr && monitor_->stop_requested());
  }
  /// True once the findings fill 2 GiB, which later commands must hold in memory.
  [[nodiscard]] bool is_full() const { return findings_.pixel_bytes() >= 2UL << 30U; }
  /// Null for none.
  void set_monitor(const Monitor* monitor) { monitor_ = monitor; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }

  /// The findings' index, by label.
  [[nodiscard]] std::span<const oracle::DuplicateIndex> found() const { return found_; }
  [[nodiscard]] const data::FindingStore& findings() const { return findings_; }
  [[nodiscard]] const data::FindingStore& unvetted() const { return unvetted_; }
  [[nodiscard]] const Funnel& funnel() const { return funnel_; }
  /// By the class that was asked for.
  [[nodiscard]] const std::vector<std::int64_t>& class_queries() const { return class_queries_; }
  [[nodiscard]] const SpaceCounts& space_queries() const { return space_queries_; }
  /// The first few images that were dropped for a reason.
  [[nodiscard]] const data::Images& dropped(Outcome reason) const {
    return dropped_.at(static_cast<std::size_t>(reason));
  }

 private:
  /// Among the findings of any label from row `first` on, but first among those of this label.
  [[nodiscard]] bool has_duplicate(const oracle::Fingerprints& shifted, int label,
                                   std::size_t first = 0) const;
  void charge(const SearchState& other);
  /// For the finding that is stored next.
  void index(const oracle::EmbeddingTable::Embedding& embedding, int label);
  void store(const EvaluatedBatch& evaluated, std::size_t row, const oracle::Verdict& verdict,
             std::int64_t query, data::FindingStore& findings) const;

  const Runner& runner_;
  const oracle::Referee& referee_;
  std::optional<data::ImageSource> sources_;
  Budget budget_;
  Stopwatch clock_;
  const Monitor* monitor_ = nullptr;
  Funnel funnel_;
  std::optional<std::int64_t> ceiling_;  ///< Of the queries.
  data::FindingStore findings_;
  data::FindingStore unvetted_;
  bool keeps_unvetted_ = false;
  std::vector<oracle::DuplicateIndex> found_;  ///< By label.
  std::array<data::Images, 4> dropped_;
  std::vector<std::int64_t> class_queries_;
  SpaceCounts space_queries_{};
};

/// Several models fail when they disagree, since one is then wrong whatever the label. One model
/// fails when it is wrong. No near tie counts.
bool is_failing(const ModelAnswers& answers, std::size_t row);

/// Gives the finding the models' answers to the image at this row.
void add_answers(const Replies& replies, std::size_t row, data::Finding& finding);

/// Named counts.
using Counts = std::vector<std::pair<std::string, std::int64_t>>;

/// A way to look for findings.
class Method {
 public:
  virtual ~Method() = default;
  /// One round, which makes no query past the budget.
  virtual void step(Evaluator& evaluator) = 0;
  /// All ranks call it together, between rounds.
  virtual void agree_with_ranks() {}
  [[nodiscard]] virtual bool reached_goal() const { return false; }
  [[nodiscard]] virtual bool is_over(const Evaluator& evaluator) const {
    return reached_goal() || evaluator.spent() >= 1 || evaluator.is_full();
  }
  /// What the method's paper would report, with `failures` first; empty for our own methods.
  [[nodiscard]] virtual Counts paper_counts() const { return {}; }
  [[nodiscard]] virtual std::int64_t gradient_passes() const { return 0; }
};

/// Steps until the budget is spent, the method reaches its goal, or the monitor asks to stop.
/// `between_rounds` may save the evaluator.
void run(Method& method, Evaluator& evaluator, Monitor& monitor,
         const std::function<void()>& between_rounds = {});

}  // namespace faultline::search
