#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/matrix.hpp"

namespace faultline::oracle {

/// A growing set of embeddings, for exact searches near a point. In so many dimensions a tree rules
/// out only half of them, and waits on memory. So all are scanned, by a code of a few bytes each.
class EmbeddingTable {
 public:
  using Embedding = Eigen::Ref<const RowVector>;
  /// Gets an entry's number and squared distance, and returns the limit from then on.
  using Visit = std::function<float(Index entry, float distance)>;

  /// It is quickest for searches that reach about so far.
  explicit EmbeddingTable(float radius);

  void add(const Embedding& embedding);
  /// Visits each entry from `first` on within the squared distance `limit`, until that is negative.
  void search(const Embedding& point, float limit, const Visit& visit, Index first = 0) const;

 private:
  static constexpr Index kHalfCode = 16;
  static constexpr Index kBlockSize = 32;
  /// The first and widest components, in whole steps, modulo 256.
  using Code = std::array<std::uint8_t, 2 * kHalfCode>;
  /// Half the code of each of some entries, component by component, to be compared at once.
  using Block = std::array<std::array<std::uint8_t, kBlockSize>, kHalfCode>;
  using Gaps = std::array<std::uint16_t, kBlockSize>;

  [[nodiscard]] Code code_of(const Embedding& embedding) const;
  /// Adds squared gaps that are never above those of the rounded components, and gives the least
  /// sum.
  static std::uint16_t widen(Gaps& gaps, const Block& block, const Block& copies);
  /// The widest gap that an entry within the squared distance `limit` can have.
  [[nodiscard]] std::uint16_t widest_gap(float limit) const;

  float step_;
  std::array<std::vector<Block>, 2> halves_;  ///< Most blocks are ruled out by the first.
  std::vector<float> embeddings_;
  Index size_ = 0;
};

}  // namespace faultline::oracle
