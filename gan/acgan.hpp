#pragma once

#include <cmath>
#include <functional>

#include "core/monitor.hpp"
#include "data/journal.hpp"
#include "gan/networks.hpp"

namespace faultline::gan {

struct WeightedTerm;

struct AcganOptions {
  Budget budget;
  int batch = 64;
  double generator_rate = 1e-3;
  double discriminator_rate = 2e-3;
  double momentum = 0;         ///< Of the generator's Adam.
  double class_weight = 0.01;  ///< Of the class head in the generator's loss.
  double warm_up = 0.15;       ///< The share of the budget spent as a conditional VAE's decoder.
  bool augment = false;        ///< Show the real images as DiffGAN augments them.
  bool reduced_precision = false;
  /// The passes over the data after which the discriminator sees all images shifted and in other
  /// tones, since it then begins to know the real ones by heart.
  double plain_passes = INFINITY;
  double checkpoint_seconds = 60;
  data::Journal journal;  ///< The training goes on from what it holds.
};

struct AcganState {
  oracle::Graph generator;  ///< With the running average of its weights.
  oracle::Graph discriminator;
  std::int64_t steps = 0;
};

void keep(const AcganState& state, const data::Journal& journal);
/// Networks like these, with the weights that the journal has, if any.
AcganState restored(const AcganState& like, const data::Journal& journal);

/// Trains an ACGAN (Odena et al., 2017), whose generator also minimises `terms`.
///
/// Departures, each of which keeps more variety in a short training: the class head learns from
/// real images only, the real-or-fake logit has a projection on the class, and the generator
/// starts as a VAE's decoder.
///
/// It goes on from `start`, whose steps say how far it is. Of `sizes`, it reads only those of the
/// data and the latent vector. `checkpoint` is called by the clock, and `milestone` at each eighth
/// of the budget but the last.
AcganState train_acgan(const AcganState& start, const data::ImageSet& real,
                       const NetworkSizes& sizes, const AcganOptions& options,
                       const std::vector<WeightedTerm>& terms, const Random& random,
                       Monitor& monitor, const std::function<void(const AcganState&)>& checkpoint,
                       const std::function<void(const AcganState&)>& milestone);

}  // namespace faultline::gan
