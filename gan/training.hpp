#pragma once

#include <functional>

#include "core/monitor.hpp"
#include "data/dataset.hpp"
#include "gan/acgan.hpp"
#include "gan/generator_file.hpp"

namespace faultline::gan {

inline constexpr int kUsualWidth = 64;
inline int usual_latent(data::ImageShape shape) { return shape.channels > 1 ? 64 : 32; }

struct TrainOptions {
  /// Steps count the generator's, and the referee gets its share on top. Seconds are for all the
  /// work. With neither, the steps follow from the size of the data.
  Budget budget;
  AcganOptions acgan;  ///< Its budget is set from the one above. Its journal serves all stages.
  std::optional<int> latent;  ///< By default, `usual_latent`.
  std::optional<int> width;   ///< By default it suits the device and the budget.
  int judge_width = 32;
  bool mirror = false;    ///< A mirror image is of the same class.
  int longest_side = 64;  ///< Larger images are scaled down to it.
  float variety_weight = 10;
  double feature_weight = 1.5;
  bool referee_only = false;
  std::uint64_t seed = 0;
};

/// Throws when the data cannot train anything; quick.
void require_trainable(const data::Dataset& dataset);

/// Trains the referee and then the generator on the training split, and measures them. With a
/// `start`, its referee is kept and its plain generator is trained further.
/// `checkpoint` is given a usable file now and then.
GeneratorFile train(const data::Dataset& dataset, const TrainOptions& options, Monitor& monitor,
                    const std::function<void(const GeneratorFile&)>& checkpoint,
                    const GeneratorFile* start = nullptr);

}  // namespace faultline::gan
