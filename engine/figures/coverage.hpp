#pragma once

#include <string>

#include "data/dataset.hpp"
#include "data/images.hpp"
#include "data/results/figures.hpp"
#include "data/results/findings.hpp"
#include "engine/options.hpp"
#include "oracle/coverage/criteria.hpp"
#include "oracle/coverage/neurons.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline {

/// Measures the coverage of sets of images on one model, beside that of the real measuring split.
class CoverageMeter {
 public:
  /// `graph` takes images of the given `shape`, to which all images are brought.
  CoverageMeter(const oracle::Graph& graph, const std::string& name, data::ImageShape shape,
                const data::Dataset& dataset, const CoverageOptions& options);

  [[nodiscard]] CoverageInfo measure(data::ImageView images) const;
  /// The same, with `over_time`.
  [[nodiscard]] CoverageInfo measure(const data::Findings& findings) const;
  [[nodiscard]] const oracle::Probe& probe() const { return probe_; }
  [[nodiscard]] float threshold() const { return options_.threshold; }

 private:
  void add(oracle::Coverage& coverage, data::ImageView images) const;
  [[nodiscard]] CoverageFigures figures(const oracle::Coverage& coverage) const;
  [[nodiscard]] CoverageInfo beside_real(const oracle::Coverage& coverage) const;

  oracle::CoverageOptions options_;
  data::ImageShape shape_;
  std::size_t profile_images_;
  oracle::Probe probe_;
  oracle::Profile profile_;
  CoverageFigures real_;
};

}  // namespace faultline
