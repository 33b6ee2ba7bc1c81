#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "data/journal.hpp"
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

/// All that a search for weaknesses takes from outside its seed: the models' answers, and the
/// budgets that the clock gave. With those, one that was killed takes the same path again without a
/// query, and so needs no other state.
class AnswerJournal {
 public:
  /// Keeps a reference to the images.
  AnswerJournal(data::Journal journal, const data::ImageSet& images, std::size_t models);

  /// Fills in the answers and margins, if an earlier attempt had them.
  bool recall(Trial& trial) const;
  void add(const Trial& trial);

  /// Each of the earlier attempts' budgets in turn, until there are no more.
  std::optional<std::int64_t> recall_budget();
  void add_budget(std::int64_t queries);

  /// The time that the search has taken in all its attempts.
  [[nodiscard]] double seconds() const { return clock_.seconds(); }
  void save_if_due() const;
  void save() const;

 private:
  [[nodiscard]] std::uint64_t key_of(const Trial& trial) const;

  data::Journal journal_;
  const data::ImageSet& images_;
  std::size_t models_;
  Stopwatch clock_;
  std::string keys_;
  std::vector<float> values_;  ///< For each key and model, the answer and then the margin.
  std::unordered_map<std::uint64_t, std::size_t> earlier_;  ///< A key's first place in those.
  int budgets_ = 0;
};

}  // namespace faultline::search
