#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/job.hpp"
#include "engine/options.hpp"
#include "oracle/referee/cnn_referee.hpp"
#include "search/seeds.hpp"

namespace faultline {

/// A seed queue that was asked for: a strategy, or a file from `seeds`.
class SeedChoice {
 public:
  explicit SeedChoice(const SeedQueueOptions& options);

  /// Reads a saved queue. Throws unless all its images are among the `real` ones.
  void find_in(const data::ImageSet& real, const DataOptions& data, Job& job);
  /// Rows of the `real` images, which a strategy chooses `among` some. The referee is needed only
  /// for `dfuzzer-fb`.
  [[nodiscard]] std::vector<std::size_t> queue(const data::ImageSet& real,
                                               const std::vector<std::size_t>& among,
                                               const oracle::CnnReferee* referee,
                                               std::uint64_t seed) const;
  [[nodiscard]] const search::SeedOptions& options() const { return options_; }

 private:
  std::string source_;
  bool is_saved_ = false;
  search::SeedOptions options_;
  std::vector<std::size_t> saved_;
};

}  // namespace faultline
