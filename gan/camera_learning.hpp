#pragma once

#include "data/image_source.hpp"
#include "gan/camera_training.hpp"

namespace faultline::gan {

/// Fewer different pictures from the field could neither teach a camera nor test it.
inline constexpr std::size_t kFewestFieldPictures = 30;

/// The size at which a camera is learned for images of this shape.
data::Framing camera_framing(data::ImageShape shape);

/// Learns the camera that takes the `labelled` pictures as the `field`'s are, and tests it on field
/// pictures that it did not learn from. Both are in the `camera_framing`. The options' time is for
/// all of that. `field_name` is for messages.
TrainedCamera learn_camera(const data::ImageSource& labelled, const data::ImageSource& field,
                           const std::string& field_name, const oracle::Card& backbone,
                           CameraOptions options, Monitor& monitor);

}  // namespace faultline::gan
