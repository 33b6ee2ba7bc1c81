#include "engine/figures/kept_scores.hpp"

#include "oracle/models/output_mapping.hpp"
#include "oracle/scores/neighbours.hpp"

namespace faultline {
namespace {

/// A float holds sixteen bits exactly.
std::array<float, 2> halves_of(std::uint32_t checksum) {
  return {static_cast<float>(checksum >> 16U), static_cast<float>(checksum & 0xFFFFU)};
}

}  // namespace

KeptScores::KeptScores(data::Journal journal, std::size_t pictures, std::size_t models)
    : journal_(std::move(journal)),
      table_(
          Matrix::Constant(static_cast<Index>(pictures), static_cast<Index>(2 + 4 * models), -1)) {
  const std::vector<float> earlier = journal_.floats("scores");
  if (std::ssize(earlier) == table_.size()) std::ranges::copy(earlier, table_.data());
}

bool KeptScores::recall(Index row, std::uint32_t checksum, std::span<Matrix> scores) const {
  const std::scoped_lock lock(mutex_);
  if (std::array{table_(row, 0), table_(row, 1)} != halves_of(checksum)) return false;
  for (Index at = 2; Matrix& own : scores) {
    own.row(row).fill(oracle::kNoOutputLogit);
    for (const Index end = at + 4; at < end; at += 2) {
      journal_.require(table_(row, at) >= 0 && table_(row, at) < static_cast<float>(own.cols()));
      own(row, static_cast<Index>(table_(row, at))) = table_(row, at + 1);
    }
  }
  return true;
}

void KeptScores::add(Index row, std::uint32_t checksum, std::span<const Matrix> scores) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(halves_of(checksum), &table_(row, 0));
  for (Index at = 2; const Matrix& own : scores) {
    const std::vector<std::size_t> best = oracle::least_rows(-own.row(row).transpose(), 2);
    for (const std::size_t label : {best.front(), best.back()}) {
      table_(row, at++) = static_cast<float>(label);
      table_(row, at++) = own(row, static_cast<Index>(label));
    }
  }
  if (journal_.is_due()) save();
}

void KeptScores::save() const {
  journal_.put("scores", values_of(table_));
  journal_.save();
}

}  // namespace faultline
