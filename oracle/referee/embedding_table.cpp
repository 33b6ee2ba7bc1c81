#include "oracle/referee/embedding_table.hpp"

#include <algorithm>
#include <cmath>

namespace faultline::oracle {
namespace {

constexpr float kStepsPerRadius = 44;
/// So that a code's squares add up within 16 bits.
constexpr std::uint8_t kMostSteps = 45;

}  // namespace

EmbeddingTable::EmbeddingTable(float radius) : step_(radius / kStepsPerRadius) {}

EmbeddingTable::Code EmbeddingTable::code_of(const Embedding& embedding) const {
  Code code{};
  for (Index k = 0; k < std::min(std::ssize(code), embedding.size()); ++k)
    code[k] = static_cast<std::uint8_t>(std::lround(embedding[k] / step_));
  return code;
}

void EmbeddingTable::add(const Embedding& embedding) {
  for (std::vector<Block>& half : halves_) half.resize(size_ / kBlockSize + 1);
  const Code code = code_of(embedding);
  for (Index k = 0; k < std::ssize(code); ++k)
    halves_[k / kHalfCode].back()[k % kHalfCode][size_ % kBlockSize] = code[k];
  embeddings_.insert(embeddings_.end(), embedding.begin(), embedding.end());
  ++size_;
}

std::uint16_t EmbeddingTable::widen(Gaps& gaps, const Block& block, const Block& copies) {
  static_assert(sizeof(Code) * kMostSteps * kMostSteps <= UINT16_MAX);
  std::uint16_t least = UINT16_MAX;
  for (Index i = 0; i < kBlockSize; ++i) {
    std::uint16_t gap = gaps[i];
#pragma GCC unroll 16
    for (Index k = 0; k < kHalfCode; ++k) {
      const std::uint8_t up = block[k][i] - copies[k][i];
      const std::uint8_t down = -up;
      const std::uint16_t steps = std::min(std::min(up, down), kMostSteps);
      gap += steps * steps;
    }
    gaps[i] = gap;
    least = std::min(least, gap);
  }
  return least;
}

std::uint16_t EmbeddingTable::widest_gap(float limit) const {
  // Rounding two values changes their difference by at most a step.
  const float steps = std::sqrt(limit) / step_ + std::sqrt(float{sizeof(Code)});
  return steps < 255 ? static_cast<std::uint16_t>(steps * steps) + 1 : UINT16_MAX;
}

void EmbeddingTable::search(const Embedding& point, float limit, const Visit& visit,
                            Index first) const {
  const Code code = code_of(point);
  std::array<Block, 2> copies;
  for (Index k = 0; k < std::ssize(code); ++k) copies[k / kHalfCode][k % kHalfCode].fill(code[k]);
  std::uint16_t widest = widest_gap(limit);
  // The latest entries come first, since a search's next images are likeliest to be near those.
  for (Index block = std::ssize(halves_[0]) - 1; block >= first / kBlockSize; --block) {
    Gaps gaps{};
    if (widen(gaps, halves_[0][block], copies[0]) > widest ||
        widen(gaps, halves_[1][block], copies[1]) > widest)
      continue;
    const Index start = block * kBlockSize;
    for (Index entry = std::max(start, first); entry < std::min(start + kBlockSize, size_);
         ++entry) {
      if (gaps[entry - start] > widest) continue;
      const float distance =
          (point - RowVector::Map(&embeddings_[entry * point.size()], point.size())).squaredNorm();
      if (distance > limit) continue;
      limit = visit(entry, distance);
      if (limit < 0) return;
      widest = widest_gap(limit);
    }
  }
}

}  // namespace faultline::oracle
