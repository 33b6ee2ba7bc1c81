#pragma once

#include "data/images.hpp"

namespace faultline::oracle {

/// The structural similarity of two images of one shape (Wang et al., 2004), as scikit-image gives
/// it by default: uniform windows of 7x7, or as large as fits, and the sample variance.
double ssim(data::ImageView a, data::ImageView b);

}  // namespace faultline::oracle
