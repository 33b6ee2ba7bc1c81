#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/job.hpp"
#include "engine/options.hpp"
#include "oracle/scores/set_scores.hpp"
#include "search/seeds.hpp"

namespace faultline {

/// The array of a saved queue that names its photographs, whose pixels depend on the models.
inline constexpr const char* kSeedFiles = "file.npy";

/// A seed queue that was asked for: a strategy, or a file from `seeds`.
class SeedChoice {
 public:
  explicit SeedChoice(const SeedQueueOptions& options);

  /// Reads a saved queue. Throws unless all its images are among the `real` ones.
  void find_in(const data::ImageSet& real, const DataOptions& data, Job& job);

  /// Rows of the `real` images, which a strategy chooses `among` some. The `features` are needed
  /// only for `dfuzzer-fb`.
  [[nodiscard]] data::Rows queue(const data::ImageSource& real, const data::Rows& among,
                                 const oracle::Features& features, std::uint64_t seed) const;
  [[nodiscard]] const search::SeedOptions& options() const { return options_; }

 private:
  std::string source_;
  bool is_saved_ = false;
  search::SeedOptions options_;
  std::vector<std::size_t> saved_;
};

}  // namespace faultline
