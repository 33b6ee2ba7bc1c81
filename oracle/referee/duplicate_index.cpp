#include "oracle/referee/duplicate_index.hpp"

#include <algorithm>
#include <map>

namespace faultline::oracle {

void DuplicateIndex::add(const EmbeddingTable::Embedding& embedding, std::size_t row) {
  embeddings_.add(embedding);
  rows_.push_back(row);
}

bool DuplicateIndex::has_duplicate(const Fingerprints& shifted, const CropOf& crop_of,
                                   std::size_t first) const {
  if (rows_.empty() || rows_.back() < first) return false;
  const float limit = radius_ * radius_;
  const Index first_entry = std::ranges::lower_bound(rows_, first) - rows_.begin();
  const bool embeddings_decide = shifted.crops.size() == 0;
  std::map<Index, Matrix> crops;
  bool found = false;
  for (Index shift = 0; shift < shifted.embeddings.rows() && !found; ++shift) {
    const auto is_near = [&](Index entry) {
      Matrix& crop = crops[entry];
      if (crop.size() == 0) crop = crop_of(rows_[entry]);
      return (shifted.crops.row(shift) - crop.row(0)).squaredNorm() <= limit;
    };
    const auto compare = [&](Index entry, float /*bound*/) {
      found = embeddings_decide || is_near(entry);
      return found ? -1 : limit;
    };
    embeddings_.search(shifted.embeddings.row(shift), limit, compare, first_entry);
  }
  return found;
}

float DuplicateIndex::distance_to(const EmbeddingTable::Embedding& embedding, float most) const {
  float nearest = most * most * radius_ * radius_;
  embeddings_.search(embedding, nearest,
                     [&](Index /*entry*/, float distance) { return nearest = distance; });
  return std::sqrt(nearest) / radius_;
}

}  // namespace faultline::oracle
