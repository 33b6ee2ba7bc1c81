#pragma once

#include <cstdint>
#include <string>

#include "data/results/results.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/runs/testbed.hpp"
#include "oracle/models/model.hpp"

namespace faultline {

/// Black-box searches of one model after another, with one plain generator and one referee.
class FreshSearch {
 public:
  /// Checks all that it is given, and does no long work. Without a generator, a referee is later
  /// trained, and the searches start from real images. Runs go into the output folder.
  FreshSearch(SearchOptions options, const Inputs& inputs, Job& job);

  /// Searches into the run folder of this name. Searches of one `series` have the same random
  /// choices, which are not those of a run with the command's seed.
  RunResult perform(const oracle::Model& model, const std::string& name, std::uint64_t series);

 private:
  [[nodiscard]] std::unique_ptr<Testbed> testbed_for(const oracle::Model& model) const;

  SearchOptions options_;
  Job& job_;
  const data::Dataset& dataset_;
};

}  // namespace faultline
