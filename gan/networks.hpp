#pragma once

#include "core/random.hpp"
#include "data/images.hpp"
#include "gan/targets.hpp"
#include "oracle/graph/graph.hpp"

namespace faultline::gan {

struct NetworkSizes {
  data::ImageShape image;
  int class_count = 0;
  int latent = 0;
  int width = 0;         ///< Channels of the generator's image of 8 pixels a side.
  bool is_deep = false;  ///< Both networks have one more layer, at 4 pixels a side.
};

/// From a conditioned latent vector to the logits of pixels, [C, H, W].
oracle::Graph make_generator(const NetworkSizes& sizes, const Random& random);

/// The generator, made to stretch its latent vector by `spread` first, in place of any earlier one.
oracle::Graph with_spread(oracle::Graph generator, int latent, float spread);

/// The generator as it is stored, which ends in pixels in [0, 1].
oracle::Graph ending_in_pixels(oracle::Graph generator);
oracle::Graph ending_in_logits(const oracle::Graph& stored);

/// A stored generator, ending in logits again, with further inputs for a one-hot target. They
/// have no effect until it is trained.
oracle::Graph with_target_inputs(const oracle::Graph& stored, const TargetEncoding& encoding);

/// The `graph`, with the weights of a stored network of the same layers. Throws for any other.
oracle::Graph with_weights_of(const std::string& onnx, oracle::Graph graph);

/// From pixels in [0, 1] to a row of 1 + 2K logits: real or fake, each class's addition to that
/// (a projection), and the class itself.
oracle::Graph make_discriminator(const NetworkSizes& sizes, const Random& random);

/// From pixels followed by a one-hot class to the mean and log-variance of a latent vector.
oracle::Graph make_encoder(const NetworkSizes& sizes, const Random& random);

}  // namespace faultline::gan
