#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "core/random.hpp"
#include "data/camera_tensors.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/models/card.hpp"

namespace faultline::gan {

/// Two small views of each of some pictures, which are far cheaper to train on than all of them.
struct PictureViews {
  /// The same as a camera takes them, with gradients. `settings` has a row for each.
  [[nodiscard]] PictureViews through(const at::Tensor& settings, std::uint64_t seed) const;

  at::Tensor windows;  ///< At full resolution, for sharpness and grain.
  data::CameraView places;
  at::Tensor thumbnails;  ///< For light and colour.
};

/// Pictures that views are drawn from. Keeps a reference to them.
class ViewedPictures {
 public:
  explicit ViewedPictures(const data::Images& pictures);

  [[nodiscard]] PictureViews views(std::span<const std::size_t> rows, Random& random) const;
  [[nodiscard]] std::size_t count() const { return pictures_.count(); }

 private:
  const data::Images& pictures_;
  data::Images thumbnails_;
};

/// What the camera's discriminator sees: how strongly each channel of a pretrained network's first
/// layers responds, and how light and colour are spread. They say much of how a picture was taken,
/// and little of what it shows.
class CameraFeatures {
 public:
  /// For pictures of this shape. Throws unless the card is of a ResNet.
  CameraFeatures(const oracle::Card& backbone, data::ImageShape shape, bool reduced_precision);

  /// A row for each picture, with gradients.
  [[nodiscard]] at::Tensor of(const PictureViews& views) const;
  /// Of one view of each picture.
  [[nodiscard]] Matrix of(const ViewedPictures& pictures, const Random& random) const;

 private:
  oracle::TorchGraph layers_;
};

}  // namespace faultline::gan
