#pragma once

#include "gan/generator.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline::gan {

/// What tuning must not lose, beside the Fréchet distance.
struct Health {
  double label_kept = 0;  ///< The share of samples that the proxy classifier gives the asked class.
  double realistic = 0;   ///< The share within the referee's pixel distance of real images.
  double variety = 0;     ///< The median pixel distance between neighbouring samples.

  [[nodiscard]] bool is_near(const Health& start) const;
};

Health health_of(const Generator& generator, const oracle::CnnReferee& referee, Random random);

}  // namespace faultline::gan
