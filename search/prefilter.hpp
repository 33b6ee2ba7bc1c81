#pragma once

#include "oracle/referee/cnn_referee.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {

/// A cheap prediction of whether the referee would accept images of one class, made without its
/// judge. A search may optimise against it, and need spend no query on a doubtful image.
class Prefilter {
 public:
  struct Prediction {
    Matrix embeddings;
    Matrix features;  ///< The proxy classifier's.
    /// How far each image falls short of being as clear and as typical as real ones, in units of
    /// the proxy classifier's log-odds; 0 at best.
    Vector penalties;
    Vector refused;  ///< 1 where the referee is certain to refuse the image, and otherwise 0.
  };

  /// Learns what is usual from some of the `real` images of the class. Keeps a reference to the
  /// referee. Without one it predicts nothing, since a backbone costs more than a query.
  Prefilter(const oracle::CnnReferee* referee, const data::ImageSource& real, int label,
            Random random);

  /// By the proxy classifier and the shifts. The embeddings are left unset.
  [[nodiscard]] Prediction predict(const Candidates& candidates) const;
  /// Completes it for these rows of the same images.
  void add_pixel_distances(data::ImageView images, std::span<const std::size_t> rows,
                           Prediction& prediction) const;

 private:
  const oracle::CnnReferee* referee_;
  int label_;
  Matrix real_features_;  ///< Empty when there are too few images to tell what is typical.
  float feature_threshold_ = 1;
  float wanted_margin_;
};

}  // namespace faultline::search
