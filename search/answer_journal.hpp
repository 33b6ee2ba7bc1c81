#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "data/edits.hpp"
#include "data/journal.hpp"
#include "oracle/criteria/criterion.hpp"

namespace faultline::search {

/// A real image with some edits. It is a value, so it can be made again.
struct Query {
  std::size_t row = 0;
  data::Edits edits;
};

/// The models' answers, kept so that they outlast a kill. A search that is resumed takes the same
/// path again without a query, and so needs no other state.
class AnswerJournal {
 public:
  /// One that keeps nothing.
  AnswerJournal() = default;
  /// The journal must be of the same images and models.
  AnswerJournal(const data::Journal& journal, std::size_t models);

  /// Each model's answer, if an earlier attempt had them. A stand-in's estimates are kept apart.
  [[nodiscard]] std::span<const oracle::Answer> recall(const Query& query, bool is_estimate) const;
  /// With each model's answer to each. It saves the journal when that is due.
  void add(std::span<const Query> queries, bool are_estimates,
           std::span<const oracle::Answer> answers);
  void save() const;

 private:
  data::Journal journal_;
  std::size_t models_ = 0;
  std::vector<std::uint64_t> keys_;
  std::vector<oracle::Answer> answers_;
  std::unordered_map<std::uint64_t, std::size_t> earlier_;  ///< A key's first place in those.
};

}  // namespace faultline::search
