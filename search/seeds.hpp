#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/matrix.hpp"
#include "core/random.hpp"
#include "data/image_source.hpp"

/// The seed queues of "DFuzzer: Diversity-Driven Seed Queue Construction of Fuzzing for Deep
/// Learning Models". docs/fuzzers.md describes them.
namespace faultline::search {

enum class SeedStrategy : std::uint8_t { random, ib_sq, dfuzzer_ib, dfuzzer_fb };
inline constexpr std::array<std::string_view, 4> kSeedStrategyNames{"random", "ib-sq", "dfuzzer-ib",
                                                                    "dfuzzer-fb"};

struct SeedOptions {
  SeedStrategy strategy = SeedStrategy::random;
  std::size_t size = 0;
  std::size_t candidates = 10;   ///< Drawn for each place in the queue.
  std::size_t comparisons = 10;  ///< The most members that a candidate is compared with.
};

/// Different ones of the `rows`, each class in proportion, in random order. Only `dfuzzer_fb` calls
/// `features`.
std::vector<std::size_t> seed_queue(const data::ImageSource& pool, const data::Rows& rows,
                                    const SeedOptions& options,
                                    const std::function<Matrix(data::ImageView)>& features,
                                    Random random);

/// The bytes of one image under a Huffman code, with the code's table.
int compressed_size(data::ImageView image);

/// Each image's row, by the short name of its file, or else by the SHA-256 of its pixels.
std::unordered_map<std::string, std::size_t> rows_by_identity(const data::ImageSet& real,
                                                              bool by_file);

}  // namespace faultline::search
