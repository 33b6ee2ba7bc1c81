#pragma once

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "data/dataset.hpp"
#include "data/findings.hpp"
#include "oracle/coverage/criteria.hpp"

/// What `coverage` shares with `fuzz`.
namespace faultline::apps {

Options coverage_options();

/// Measures the coverage of sets of images on one model, beside that of the real measuring split.
class CoverageMeter {
 public:
  /// `graph` takes images of the given `shape`, to which all images are brought.
  CoverageMeter(const oracle::Graph& graph, const std::string& name, data::ImageShape shape,
                const data::Dataset& dataset, const Arguments& arguments);

  /// The criteria, overall and in `layers`; the same as `real`; and the `definition`.
  [[nodiscard]] Json measure(data::ImageView images) const;
  /// The same, with `over_time`.
  [[nodiscard]] Json measure(const data::Findings& findings) const;

  [[nodiscard]] const oracle::Probe& probe() const { return probe_; }
  [[nodiscard]] float threshold() const { return options_.threshold; }

 private:
  void add(oracle::Coverage& coverage, data::ImageView images) const;
  [[nodiscard]] Json figures(const oracle::Coverage& coverage) const;
  [[nodiscard]] Json in_context(Json figures) const;

  oracle::CoverageOptions options_;
  data::ImageShape shape_;
  std::size_t profile_images_;
  oracle::Probe probe_;
  oracle::Profile profile_;
  Json real_;
};

/// A table of a measurement's overall figures. `name` heads the set's column.
Table coverage_rows(const Json& coverage, const std::string& name);

}  // namespace faultline::apps
