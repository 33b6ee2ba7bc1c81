#pragma once

#include "data/images.hpp"
#include "data/random.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::gan {

struct NetworkSizes {
  data::ImageShape image;
  int class_count = 0;
  int latent = 0;
  int width = 0;  ///< Channels of the generator's coarsest image.
};

/// From a conditioned latent vector to the logits of pixels, [C, H, W].
oracle::Graph make_generator(const NetworkSizes& sizes, const data::Random& random);

/// The generator as it is stored: it ends in pixels in [0, 1], and stretches its latent vector by
/// `spread` first.
oracle::Graph finished_generator(oracle::Graph generator, int latent, float spread);

/// From pixels in [0, 1] to a row of 1 + 2K logits: real or fake, each class's addition to that
/// (a projection), and the class itself.
oracle::Graph make_discriminator(const NetworkSizes& sizes, const data::Random& random);

/// From pixels followed by a one-hot class to the mean and log-variance of a latent vector.
oracle::Graph make_encoder(const NetworkSizes& sizes, const data::Random& random);

}  // namespace faultline::gan
