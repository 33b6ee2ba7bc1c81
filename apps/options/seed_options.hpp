#pragma once

#include "apps/options/inputs.hpp"
#include "oracle/referee/referee.hpp"
#include "search/seeds.hpp"

namespace faultline::apps {

/// How DFuzzer's strategies choose.
Options seed_strategy_options();

/// A seed queue that was asked for: a strategy, or a file from `seeds`.
class SeedChoice {
 public:
  /// The options of the two names give the strategy or the file, and the size.
  SeedChoice(const Arguments& arguments, const std::string& source_option,
             const std::string& size_option);

  /// Reads a saved queue. Throws unless all its images are among the `real` ones.
  void find_in(const data::ImageSet& real, const Arguments& arguments, Console& console);
  /// Rows of the `real` images, which a strategy chooses `among` some. The referee is needed only
  /// for `dfuzzer-fb`.
  [[nodiscard]] std::vector<std::size_t> queue(const data::ImageSet& real,
                                               const std::vector<std::size_t>& among,
                                               const oracle::Referee* referee,
                                               std::uint64_t seed) const;

  [[nodiscard]] const search::SeedOptions& options() const { return options_; }

 private:
  std::string source_;
  bool is_saved_ = false;
  search::SeedOptions options_;
  std::vector<std::size_t> saved_;
};

}  // namespace faultline::apps
