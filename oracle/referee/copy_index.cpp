#include "oracle/referee/copy_index.hpp"

#include <algorithm>

namespace faultline::oracle {
namespace {

/// A whole number to each shade, and room for the overshoot of a centred view.
constexpr float kUnitsOfWhite = 255 * 16;

}  // namespace

void CopyIndex::add(const Print& print) {
  sketches_.add(print.sketches.row(0));
  views_.emplace_back((print.views.row(0).array() * kUnitsOfWhite)
                          .round()
                          .max(INT16_MIN)
                          .min(INT16_MAX)
                          .cast<std::int16_t>());
}

bool CopyIndex::has_copy(const Print& print, Index first) const {
  const float limit = radius_ * radius_;
  bool found = false;
  for (Index view = 0; view < print.views.rows() && !found; ++view) {
    const auto compare = [&](Index entry, float /*bound*/) {
      const float* values = &print.views(view, 0);
      const View& other = views_[entry];
      float distance = 0;
#pragma omp simd reduction(+ : distance)
      for (Index i = 0; i < other.size(); ++i) {
        const float gap = values[i] - static_cast<float>(other[i]) * (1 / kUnitsOfWhite);
        distance += gap * gap;
      }
      found = distance <= limit;
      return found ? -1 : limit;
    };
    sketches_.search(print.sketches.row(view), limit, compare, first);
  }
  return found;
}

Vector CopyIndex::room(const Matrix& sketches, int k, float enough) const {
  Vector rooms(sketches.rows());
  std::vector<float> nearest;
  for (Index row = 0; row < rooms.size(); ++row) {
    nearest.assign(k, enough * enough * radius_ * radius_);
    sketches_.search(sketches.row(row), nearest.back(), [&](Index /*entry*/, float distance) {
      nearest.back() = distance;
      std::ranges::sort(nearest);
      return nearest.back();
    });
    rooms[row] = std::sqrt(nearest.back()) / radius_;
  }
  return rooms;
}

}  // namespace faultline::oracle
