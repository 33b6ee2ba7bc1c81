#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "data/edits.hpp"

namespace faultline::search {

/// `data::edited` on LibTorch, and so on the GPU where one is in use. Its pixels differ by
/// rounding, and its noise is drawn differently, so nothing that is stored or confirmed is made
/// with it.
class TensorEdits {
 public:
  explicit TensorEdits(data::ImageShape shape);

  /// [N, C, H, W], from 0 to 1 in steps of 1/255. An image with an edit that has no tensor form,
  /// such as JPEG or one of the user's own, is edited on the CPU. Several threads may call it.
  [[nodiscard]] at::Tensor edited(data::ImageView images, std::span<const data::Edits> edits) const;

 private:
  at::Tensor noise_;  ///< Overlapping windows of one run of noise, of which a seed picks one.
};

}  // namespace faultline::search
