#pragma once

#include "data/results/findings.hpp"
#include "oracle/referee/pixel_distance.hpp"

namespace faultline::oracle {

/// Findings of equal lineage are relatives: they come from one real image, or from one population.
struct Lineage {
  enum class Basis : std::uint8_t { seed, population, period };

  /// Where the origin does not say, those of one class from the same tenth of a run are relatives.
  static Lineage of(const data::Findings& findings, std::size_t row);

  int label = 0;
  Basis basis = Basis::seed;
  int number = 0;
  auto operator<=>(const Lineage&) const = default;
};

/// Rows of a set of findings, in order.
struct Partition {
  std::vector<std::size_t> training;
  std::vector<std::size_t> validation;
  std::vector<std::size_t> held_out;
};

/// Drops the rows of `images` that are near duplicates of any of the `originals`.
void drop_duplicates(std::vector<std::size_t>& rows, data::ImageView images,
                     data::ImageView originals, const PixelDistance& pixel_distance);

/// About 75%, 10% and 15%, with each lineage on one side and each class in training. What is a near
/// copy of a training image is left out of the other parts.
Partition split_by_lineage(data::ImageView images, std::span<const Lineage> lineages,
                           const PixelDistance& pixel_distance, Random random);

}  // namespace faultline::oracle
