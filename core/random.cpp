#include "core/random.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace faultline {

Random Random::fork(std::string_view name, std::uint64_t index) const {
  std::vector<std::uint64_t> words{seed_, seed_ >> 32, index, index >> 32};
  words.insert(words.end(), name.begin(), name.end());
  std::array<std::uint32_t, 2> mixed{};
  std::seed_seq(words.begin(), words.end()).generate(mixed.begin(), mixed.end());
  return Random((std::uint64_t{mixed[0]} << 32) | mixed[1]);
}

float Random::uniform(float low, float high) {
  return std::uniform_real_distribution<float>(low, high)(engine_);
}

std::size_t Random::below(std::size_t count) {
  return std::uniform_int_distribution<std::size_t>(0, count - 1)(engine_);
}

std::vector<std::size_t> Random::choose(std::size_t count, std::size_t population) {
  std::vector<std::size_t> rows(population);
  std::iota(rows.begin(), rows.end(), 0);
  count = std::min(count, population);
  for (std::size_t i = 0; i < count; ++i) std::swap(rows[i], rows[i + below(population - i)]);
  rows.resize(count);
  return rows;
}

std::vector<std::size_t> Shuffler::next(std::size_t size) {
  std::vector<std::size_t> rows;
  while (rows.size() < size) {
    if (waiting_.empty()) waiting_ = random_.choose(count_, count_);
    rows.push_back(waiting_.back());
    waiting_.pop_back();
  }
  return rows;
}

}  // namespace faultline
