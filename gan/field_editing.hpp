#pragma once

#include <ATen/core/Tensor.h>

#include "data/learned_edit.hpp"

namespace faultline::gan {

/// The modes of `at::grid_sampler_2d`.
inline constexpr std::int64_t kBilinear = 0;
inline constexpr std::int64_t kRepeatEdge = 1;
inline constexpr std::int64_t kMirrorEdge = 2;

/// What `data::apply` does, with gradients. The `pixels` are [N, C, H, W] in [0, 1], and the
/// `fields` [N, fields, side, side], of which only whole kinds are `kept`.
at::Tensor edited_by_fields(const at::Tensor& pixels, const at::Tensor& fields,
                            const data::Fields& kept);

}  // namespace faultline::gan
