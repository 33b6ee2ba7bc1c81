#pragma once

#include "search/campaign.hpp"

namespace faultline::search {

/// A cheap forecast of whether the referee would accept images of one class, made without its
/// judge. A search may optimise against it, and need spend no query on a doubtful image.
class Screen {
 public:
  struct Forecast {
    Matrix sketches;
    Matrix features;  ///< The guide's.
    /// How far each image falls short of being as clear and as typical as real ones, in units of
    /// the guide's log-odds; 0 at best.
    Vector doubts;
    Vector hopeless;  ///< 1 where the referee is certain to refuse the image, and otherwise 0.
  };

  /// Learns what is usual from some of the `real` images of the class. Keeps a reference to the
  /// referee.
  Screen(const oracle::Referee& referee, const data::ImageSet& real, int label,
         data::Random random);

  [[nodiscard]] Forecast forecast(const Candidates& candidates) const;

 private:
  const oracle::Referee& referee_;
  int label_;
  Matrix real_features_;  ///< Empty when there are too few images to tell what is typical.
  float feature_reach_ = 1;
  float wanted_margin_;
};

}  // namespace faultline::search
