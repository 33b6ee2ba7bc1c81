#pragma once

#include "gan/camera.hpp"
#include "oracle/models/inputs.hpp"
#include "search/field/disputes.hpp"

namespace faultline::search {

/// Whether the models answer labelled pictures through the camera as they answer the `field`. The
/// camera's training never saw them. It uses up to `count` pictures of each kind.
CameraTest test_camera(const gan::Camera& camera, const oracle::Inputs& inputs,
                       const data::ImageSource& field, const FieldAnswers& answers,
                       std::size_t count);

}  // namespace faultline::search
