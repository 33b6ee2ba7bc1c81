#pragma once

#include <optional>
#include <string>

#include "data/image_source.hpp"
#include "data/results/figures.hpp"
#include "data/results/finding_store.hpp"
#include "oracle/coverage/criteria.hpp"

namespace faultline::oracle {

struct MeterSetup {
  std::string name;  ///< The model's, for messages.
  data::ImageSource training;
  data::ImageSource measuring;  ///< Of the same shape.
  std::string split;            ///< The name of that.
  CoverageOptions options;
  std::size_t profile_images = 0;
  std::optional<double> seconds;  ///< It takes fewer real images where they would take longer.
};

/// Measures the coverage of sets of images on one model, beside that of real images.
class CoverageMeter {
 public:
  /// `graph` takes images of the sources' shape, to which all images are brought.
  CoverageMeter(const Graph& graph, const MeterSetup& setup, Monitor& monitor);

  [[nodiscard]] CoverageInfo measure(const data::ImageSource& images, Monitor& monitor) const;
  /// The same, with `over_time`.
  [[nodiscard]] CoverageInfo measure(const data::FindingStore& findings) const;

  [[nodiscard]] const Probe& probe() const { return probe_; }
  [[nodiscard]] float threshold() const { return options_.threshold; }

 private:
  [[nodiscard]] Activations read_profile(const MeterSetup& setup, Monitor& monitor);
  [[nodiscard]] Coverage coverage_of(const data::ImageSource& images, std::optional<double> seconds,
                                     Monitor& monitor) const;
  [[nodiscard]] CoverageFigures figures(const Coverage& coverage) const;
  [[nodiscard]] CoverageInfo beside_real(const Coverage& coverage) const;

  CoverageOptions options_;
  data::ImageShape shape_;
  std::size_t profile_images_ = 0;
  Probe probe_;
  Profile profile_;
  CoverageFigures real_;
};

}  // namespace faultline::oracle
