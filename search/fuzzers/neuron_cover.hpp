#pragma once

#include <optional>

#include "data/image_source.hpp"
#include "oracle/coverage/criteria.hpp"

namespace faultline::search {

/// Places in a criterion's table. For NC they are neurons.
using Cells = std::vector<Index>;

/// The coverage that guides a fuzzer: how often each cell of one criterion has been reached.
class NeuronCover {
 public:
  /// Criteria that need the neurons' ranges take them from these `rows` of the `real` images.
  NeuronCover(const oracle::NeuronGraph& network, oracle::CoverageCriterion criterion,
              const oracle::CoverageOptions& options, const data::ImageSource& real,
              const data::Rows& rows);

  [[nodiscard]] const oracle::Probe& probe() const { return probe_; }
  [[nodiscard]] Cells cells(const oracle::Activations& activations, Index row) const;
  /// Returns how many were new.
  Index add(const Cells& cells);
  [[nodiscard]] const std::vector<int>& counts() const { return counts_; }
  [[nodiscard]] float threshold() const { return options_.threshold; }

 private:
  oracle::CoverageCriterion criterion_;
  oracle::CoverageOptions options_;
  oracle::Probe probe_;
  std::optional<oracle::Profile> profile_;
  std::vector<int> counts_;
};

/// Each neuron's mean incoming weight; minus infinity for one that has none, as in a pooling.
Vector incoming_weights(const oracle::NeuronGraph& network);

}  // namespace faultline::search
