#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "data/images.hpp"
#include "data/journal.hpp"

namespace faultline {

/// The models' scores on the pictures that were measured before a kill. Only the best two of each
/// are kept, since accuracies and ties need no more. Several threads may use it at once.
class KeptScores {
 public:
  KeptScores(data::Journal journal, std::size_t pictures, std::size_t models);

  /// Fills in that row of each model's `scores`, if it is known for a picture of this checksum.
  bool recall(Index row, std::uint32_t checksum, std::span<Matrix> scores) const;
  void add(Index row, std::uint32_t checksum, std::span<const Matrix> scores);
  /// Not while another thread adds.
  void save() const;

 private:
  data::Journal journal_;
  Matrix
      table_;  ///< The checksum's two halves, and then a class and its score, twice for each model.
  mutable std::mutex mutex_;
};

}  // namespace faultline
