#pragma once

#include <vector>

#include "data/formats/hdf5.hpp"
#include "data/images.hpp"
#include "data/matrix.hpp"
#include "data/random.hpp"

namespace faultline::oracle {

/// An image as `Likeness` compares it: one or more views of its pixels, a row each, and a sketch of
/// each view. The first view is the image's own; the others are shifted.
struct Print {
  Matrix views;
  Matrix sketches;
};

/// Pixel distance that ignores shifts, with the radius within which two images are near copies.
///
/// On a plain background, each image is moved to put its centre of mass mid-frame. Where pictures
/// fill the frame, their middles are compared at every small shift. A sketch is a view's leading
/// principal components: distances between sketches never exceed those between views.
class Likeness {
 public:
  /// The radius is the distance that a quarter of the real images have to their nearest neighbour.
  static Likeness learn(data::ImageView real, data::Random random);
  static Likeness load(const data::Hdf5Reader& file, data::ImageShape shape);
  void save(data::Hdf5Writer& file) const;

  /// Each image's own view, with pixels in [0, 1].
  [[nodiscard]] Matrix views(data::ImageView images) const;
  [[nodiscard]] Matrix sketches(const Matrix& views) const;
  /// The squared length of what each sketch leaves out of its view.
  [[nodiscard]] Vector residuals(const Matrix& views, const Matrix& sketches) const;
  /// What each sketch leaves out of its view.
  [[nodiscard]] Matrix leftovers(const Matrix& views, const Matrix& sketches) const;
  /// A function's gradient in the images' planar pixels, from those in their views and sketches.
  /// Each image's shift is held fixed.
  [[nodiscard]] Matrix pixel_slopes(data::ImageView images, const Matrix& view_slopes,
                                    const Matrix& sketch_slopes) const;
  [[nodiscard]] Print print(data::ImageView image) const;
  [[nodiscard]] float radius() const { return radius_; }
  [[nodiscard]] Index sketch_size() const { return basis_.rows(); }

  /// For each image, the row of the most similar one in `among`.
  [[nodiscard]] std::vector<std::size_t> nearest(data::ImageView images,
                                                 data::ImageView among) const;

 private:
  [[nodiscard]] Index view_size() const;
  /// The matrices that move an image's centre of mass mid-frame: down, and across.
  [[nodiscard]] std::pair<Matrix, Matrix> centring(const float* planes) const;
  void centre(const float* planes, float* view) const;
  void crop(const float* planes, int down, int right, float* view) const;

  data::ImageShape shape_;
  int margin_ = 0;  ///< The largest shift that is tried; 0 on a plain background.
  float background_ = 0;
  float radius_ = 0;
  Matrix mean_;
  Matrix basis_;
};

}  // namespace faultline::oracle
