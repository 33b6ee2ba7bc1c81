#pragma once

#include "gan/camera.hpp"
#include "gan/tuning.hpp"

namespace faultline::gan {

/// For each of the camera's components, the latent vector that FuzzGAN's terms lead to: the target
/// `model` is to be wrong on the `real` images, and any other right. It stays within the bounds in
/// which the discriminator shaped the camera, so it is a condition that occurs.
Matrix aimed_latents(const Camera& camera, const TargetModels& targets, int model,
                     const data::ImageSet& real, bool uses_coverage, Random random);

}  // namespace faultline::gan
