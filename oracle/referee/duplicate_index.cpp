#include "oracle/referee/duplicate_index.hpp"

#include <algorithm>

namespace faultline::oracle {
namespace {

/// A whole number to each shade, and room for the overshoot of a centred crop.
constexpr float kUnitsOfWhite = 255 * 16;

}  // namespace

void DuplicateIndex::add(const ShiftedCrops& shifted) {
  embeddings_.add(shifted.embeddings.row(0));
  crops_.emplace_back((shifted.crops.row(0).array() * kUnitsOfWhite)
                          .round()
                          .max(INT16_MIN)
                          .min(INT16_MAX)
                          .cast<std::int16_t>());
}

bool DuplicateIndex::has_duplicate(const ShiftedCrops& shifted, Index first) const {
  const float limit = radius_ * radius_;
  bool found = false;
  for (Index crop = 0; crop < shifted.crops.rows() && !found; ++crop) {
    const auto compare = [&](Index entry, float /*bound*/) {
      const float* values = &shifted.crops(crop, 0);
      const Crop& other = crops_[entry];
      float distance = 0;
#pragma omp simd reduction(+ : distance)
      for (Index i = 0; i < other.size(); ++i) {
        const float gap = values[i] - static_cast<float>(other[i]) * (1 / kUnitsOfWhite);
        distance += gap * gap;
      }
      found = distance <= limit;
      return found ? -1 : limit;
    };
    embeddings_.search(shifted.embeddings.row(crop), limit, compare, first);
  }
  return found;
}

Vector DuplicateIndex::novelty(const Matrix& embeddings, int k, float enough) const {
  Vector novelties(embeddings.rows());
  std::vector<float> nearest;
  for (Index row = 0; row < novelties.size(); ++row) {
    nearest.assign(k, enough * enough * radius_ * radius_);
    embeddings_.search(embeddings.row(row), nearest.back(), [&](Index /*entry*/, float distance) {
      nearest.back() = distance;
      std::ranges::sort(nearest);
      return nearest.back();
    });
    novelties[row] = std::sqrt(nearest.back()) / radius_;
  }
  return novelties;
}

}  // namespace faultline::oracle
