#pragma once

#include <vector>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/formats/hdf5.hpp"
#include "data/images.hpp"
#include "oracle/referee/referee.hpp"

namespace faultline::oracle {

/// Pixel distance that ignores shifts, with the radius within which two images are near duplicates.
///
/// On a plain background, each image is moved to put its centre of mass mid-frame. Where pictures
/// fill the frame, their middles are compared at every small shift. An embedding is a crop's
/// leading principal components: distances between embeddings never exceed those between crops.
class PixelDistance {
 public:
  /// The radius is the distance that a quarter of the real images have to their nearest neighbour.
  static PixelDistance learn(data::ImageView real, Random random);
  static PixelDistance load(const data::Hdf5Reader& file, data::ImageShape shape);
  void save(data::Hdf5Writer& file) const;

  /// Each image's own crop, with pixels in [0, 1].
  [[nodiscard]] Matrix crops(data::ImageView images) const;
  [[nodiscard]] Matrix embeddings(const Matrix& crops) const;
  /// The squared length of what each embedding leaves out of its crop.
  [[nodiscard]] Vector residuals(const Matrix& crops, const Matrix& embeddings) const;
  /// What each embedding leaves out of its crop.
  [[nodiscard]] Matrix leftovers(const Matrix& crops, const Matrix& embeddings) const;
  /// A function's gradient in the images' planar pixels, from those in their crops and embeddings.
  /// Each image's shift is held fixed.
  [[nodiscard]] Matrix pixel_slopes(data::ImageView images, const Matrix& crop_slopes,
                                    const Matrix& embedding_slopes) const;
  [[nodiscard]] Fingerprints shifted_crops(data::ImageView image) const;
  /// Between two single images, at the best shift of the first.
  [[nodiscard]] float between(data::ImageView image, data::ImageView other) const;
  [[nodiscard]] float radius() const { return radius_; }
  [[nodiscard]] Index embedding_size() const { return basis_.rows(); }

  /// For each image, the row of the most similar one in `among`.
  [[nodiscard]] std::vector<std::size_t> nearest(data::ImageView images,
                                                 data::ImageView among) const;

 private:
  [[nodiscard]] Index crop_size() const;
  /// The matrices that move an image's centre of mass mid-frame: down, and across.
  [[nodiscard]] std::pair<Matrix, Matrix> centring(const float* planes) const;
  void centre(const float* planes, float* crop) const;
  void cut_out(const float* planes, int down, int right, float* crop) const;

  data::ImageShape shape_;
  int margin_ = 0;  ///< The largest shift that is tried; 0 on a plain background.
  float background_ = 0;
  float radius_ = 0;
  Matrix mean_;
  Matrix basis_;
};

}  // namespace faultline::oracle
