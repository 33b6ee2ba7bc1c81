#pragma once

#include <functional>
#include <optional>

#include "data/results/results.hpp"
#include "gan/generator_file.hpp"
#include "ranking/test_sets.hpp"

namespace faultline::ranking {

struct Request {
  std::vector<TestSet> given_sets;
  data::EditRanges ranges;
  std::function<bool(const std::string& set)> is_expected;
  int samples = 0;
  std::optional<double> max_latency;
  Random random;
  /// With it, the models are ranked for the field: through this, and on no pose or generated image.
  const gan::Camera* camera = nullptr;
  bool is_for_field = false;  ///< Also where the field is unchanged, so that it has no camera.
};

/// Measures and ranks the models: all of the result but the selector and the words. The generator
/// `file` may be null.
SelectResult rank_models(const oracle::Inputs& inputs, const Request& request,
                         const gan::GeneratorFile* file, Monitor& monitor);

/// A run on photographs keeps no referee, but its summary says what that saw of its own models.
void take_shares_seen(const RunResult& run, const std::vector<oracle::Model>& models,
                      SelectResult& result);

}  // namespace faultline::ranking
