#pragma once

#include <array>
#include <vector>

#include "data/budget.hpp"
#include "data/findings.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/referee/copy_index.hpp"
#include "oracle/referee/referee.hpp"

namespace faultline::search {

/// Images that a method wants tested, as the uint8 pixels that would be stored.
struct Candidates {
  data::Images images;
  std::vector<data::Origin> origins;
};

/// The first of the four tests that a candidate did not pass.
enum class Outcome : std::uint8_t { not_failing, unrealistic, unlabelled, near_copy, finding };

/// How many candidates passed each test, and all before it.
struct Funnel {
  std::int64_t queries = 0;
  std::int64_t failing = 0;
  std::int64_t realistic = 0;
  std::int64_t labelled = 0;
  std::int64_t distinct = 0;
};

/// What a search has done.
struct Harvest {
  Funnel funnel;
  data::Findings findings;
  data::Findings unvetted;
  std::vector<std::int64_t> class_queries;  ///< May be empty.
};

/// Candidates after the models and the referee have seen them.
struct Trial {
  Candidates candidates;
  std::vector<Matrix> log_probabilities;  ///< Per model.
  std::vector<Outcome> outcomes;

  /// What `commit` needs of each candidate that may yet be a finding.
  struct Prospect {
    std::size_t row = 0;
    oracle::Verdict verdict;
    oracle::Print print;  ///< Empty where it has many shifts, which can take megabytes.
  };
  std::vector<Prospect> prospects;
  std::vector<std::size_t> contradicted;  ///< Rows that the referee accepts as another class.
  std::int64_t findings_seen = 0;
};

/// The one door through which every method tests images. It runs the models, applies the four
/// tests of a finding (failing, realistic, labelled, distinct), keeps the findings and charges the
/// budget.
///
/// A method works in rounds: it calls `examine` from any number of threads, and then `commit` from
/// one, in a fixed order. So results do not depend on the number of cores.
class Campaign {
 public:
  /// Keeps references to the models and the referee.
  Campaign(std::vector<const oracle::Classifier*> models, const oracle::Referee& referee,
           std::vector<std::string> class_names, data::ImageShape shape, data::Budget budget);

  /// From now on, also keeps the failures on which the referee abstains, with their asked class.
  void keep_unvetted() { keeps_unvetted_ = true; }

  [[nodiscard]] Trial examine(Candidates candidates) const;
  /// Charges the queries and stores the findings. Settles the trial's outcomes.
  void commit(Trial& trial);

  /// Goes on from an earlier search of so many `seconds`, which counts against the budget.
  void resume(Harvest earlier, double seconds);
  /// Charges another rank's queries, and stores those of its findings that are no near copies.
  /// Their `query` counts within the harvest.
  void absorb(const Harvest& other);
  /// Until this is called again, at most so many more queries are allowed.
  void ration(std::int64_t queries) { ceiling_ = funnel_.queries + queries; }

  /// Shares out the queries that are left among `batches` of up to `size`; later ones may get none.
  [[nodiscard]] std::vector<std::size_t> allowances(std::size_t batches, std::size_t size) const;
  /// The share of the budget that is used up.
  [[nodiscard]] double spent() const { return budget_.spent(funnel_.queries, seconds()); }
  /// True once the time is up or a stop is asked for. A round then begins no further batch.
  [[nodiscard]] bool must_stop() const {
    return spent() >= 1 || (monitor_ != nullptr && monitor_->stop_requested());
  }
  /// Null for none.
  void heed(const data::Monitor* monitor) { monitor_ = monitor; }
  [[nodiscard]] const data::Budget& budget() const { return budget_; }
  [[nodiscard]] double seconds() const { return clock_.seconds(); }

  [[nodiscard]] const oracle::Referee& referee() const { return referee_; }
  [[nodiscard]] const oracle::CopyIndex& found(int label) const { return found_.at(label); }
  [[nodiscard]] const data::Findings& findings() const { return findings_; }
  [[nodiscard]] const data::Findings& unvetted() const { return unvetted_; }
  [[nodiscard]] const Funnel& funnel() const { return funnel_; }
  /// By the class that was asked for.
  [[nodiscard]] const std::vector<std::int64_t>& class_queries() const { return class_queries_; }
  /// The first few images that were dropped for a reason.
  [[nodiscard]] const data::Images& dropped(Outcome reason) const {
    return dropped_.at(static_cast<std::size_t>(reason));
  }

 private:
  [[nodiscard]] bool has_copy(const oracle::Print& print, int label) const;
  void charge(std::span<const std::int64_t> class_queries);
  void index(const oracle::Print& print, int label);
  void store(const Trial& trial, std::size_t row, const oracle::Verdict& verdict,
             data::Findings& findings) const;

  std::vector<const oracle::Classifier*> models_;
  const oracle::Referee& referee_;
  data::Budget budget_;
  data::Stopwatch clock_;
  const data::Monitor* monitor_ = nullptr;
  Funnel funnel_;
  std::optional<std::int64_t> ceiling_;  ///< Of the queries.
  data::Findings findings_;
  data::Findings unvetted_;
  bool keeps_unvetted_ = false;
  std::vector<oracle::CopyIndex> found_;  ///< By label.
  std::vector<Index> entries_;            ///< Each finding's place in the index of its label.
  std::array<data::Images, 4> dropped_;
  std::vector<std::int64_t> class_queries_;
};

/// Named counts.
using Counts = std::vector<std::pair<std::string, std::int64_t>>;

/// A way to look for findings.
class Method {
 public:
  virtual ~Method() = default;
  /// One round, which makes no query past the budget.
  virtual void step(Campaign& campaign) = 0;
  [[nodiscard]] virtual bool reached_goal() const { return false; }
  [[nodiscard]] virtual bool is_over(const Campaign& campaign) const {
    return reached_goal() || campaign.spent() >= 1;
  }
  /// What the method's paper would report, with `failures` first; empty for our own methods.
  [[nodiscard]] virtual Counts paper_counts() const { return {}; }
  [[nodiscard]] virtual std::int64_t gradient_passes() const { return 0; }
};

/// Steps until the budget is spent, the method reaches its goal, or the monitor asks to stop.
/// `between_rounds` may save the campaign.
void run(Method& method, Campaign& campaign, data::Monitor& monitor,
         const std::function<void()>& between_rounds = {});

}  // namespace faultline::search
