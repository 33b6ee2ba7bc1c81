#include "gan/targets.hpp"

#include <algorithm>
#include <boost/math/distributions/normal.hpp>
#include <cmath>
#include <numbers>

namespace faultline::gan {
namespace {

/// Which of `count` equally likely parts of the standard normal distribution holds `gene`.
Index part_of(float gene, Index count) {
  const double below = std::erfc(-gene / std::numbers::sqrt2) / 2;
  return std::min(count - 1, static_cast<Index>(below * static_cast<double>(count)));
}

}  // namespace

Target TargetEncoding::chosen_by(const Matrix& latents, Index row, int label) const {
  const int wrong = classes - 1;
  const auto fault = static_cast<int>(
      part_of(latents(row, latents.cols() - gene_count()), static_cast<Index>(models) * wrong));
  return {.model = fault / wrong,
          .answer = (label + 1 + fault % wrong) % classes,
          .neuron = neurons > 0 ? part_of(latents(row, latents.cols() - 1), neurons) : 0};
}

float TargetEncoding::gene_for(Index neuron) const {
  return static_cast<float>(boost::math::quantile(
      boost::math::normal(), (static_cast<double>(neuron) + 0.5) / static_cast<double>(neurons)));
}

}  // namespace faultline::gan
