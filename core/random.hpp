#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

namespace faultline {

/// A seeded random stream. One run seed is split into named streams that do not disturb each other.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed), engine_(seed) {}

  /// A new stream. It depends on this one's seed, not on how much was drawn from it.
  [[nodiscard]] Random fork(std::string_view name, std::uint64_t index = 0) const;

  std::uint64_t bits() { return engine_(); }
  float normal() { return normal_(engine_); }
  float uniform(float low = 0, float high = 1);
  std::size_t below(std::size_t count);
  /// Up to `count` different numbers below `population`, in random order.
  std::vector<std::size_t> choose(std::size_t count, std::size_t population);

 private:
  std::uint64_t seed_;
  std::mt19937_64 engine_;
  std::normal_distribution<float> normal_;
};

/// Hands out rows in batches, every row once before any row twice.
class Shuffler {
 public:
  Shuffler(std::size_t count, Random random) : count_(count), random_(random) {}
  std::vector<std::size_t> next(std::size_t size);

 private:
  std::size_t count_;
  Random random_;
  std::vector<std::size_t> waiting_;
};

}  // namespace faultline
