#pragma once

#include "core/random.hpp"
#include "gan/loss_term.hpp"

namespace faultline::gan {

/// A second, small discriminator, on the last feature maps of a trained `classifier` (Sauer et al.,
/// "Projected GANs Converge Faster", 2021). It takes a step each time that its loss is asked for.
/// It learns within a hundred steps, so it is not stored. Keeps a reference to the classifier.
std::shared_ptr<LossTerm> feature_discriminator(const oracle::TorchGraph& classifier,
                                                int class_count, double rate,
                                                bool reduced_precision, const Random& random);

}  // namespace faultline::gan
