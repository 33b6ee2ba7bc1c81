#include "oracle/referee/copy_index.hpp"

#include <algorithm>

namespace faultline::oracle {
namespace {

/// So few entries are sooner compared one by one.
constexpr Index kFewEntries = 64;

}  // namespace

void CopyIndex::add(const Print& print) {
  tree_.add(print.sketches.row(0));
  views_.emplace_back(print.views.row(0));
  sketches_.emplace_back(print.sketches.row(0));
}

bool CopyIndex::has_copy(const Print& print, Index first) const {
  const float limit = radius_ * radius_;
  bool found = false;
  for (Index view = 0; view < print.views.rows() && !found; ++view) {
    const auto compare = [&](Index entry, float /*bound*/) {
      found = entry >= first && (print.views.row(view) - views_[entry]).squaredNorm() <= limit;
      return found ? -1 : limit;
    };
    if (size() - first > kFewEntries) {
      tree_.search(print.sketches.row(view), limit, compare);
      continue;
    }
    for (Index entry = first; entry < size() && !found; ++entry) {
      if ((print.sketches.row(view) - sketches_[entry]).squaredNorm() <= limit) compare(entry, 0);
    }
  }
  return found;
}

Vector CopyIndex::room(const Matrix& sketches, int k, float enough) const {
  Vector rooms(sketches.rows());
  std::vector<float> nearest;
  for (Index row = 0; row < rooms.size(); ++row) {
    nearest.assign(k, enough * enough * radius_ * radius_);
    tree_.search(sketches.row(row), nearest.back(), [&](Index /*entry*/, float distance) {
      nearest.back() = distance;
      std::ranges::sort(nearest);
      return nearest.back();
    });
    rooms[row] = std::sqrt(nearest.back()) / radius_;
  }
  return rooms;
}

}  // namespace faultline::oracle
