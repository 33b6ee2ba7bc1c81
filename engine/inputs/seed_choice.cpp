#include "engine/inputs/seed_choice.hpp"

#include <fmt/ranges.h>

#include <unordered_map>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/options/option.hpp"

namespace faultline {
namespace {

constexpr int kSeeds = 5000;

}  // namespace

SeedChoice::SeedChoice(const SeedQueueOptions& options)
    : source_(options.source.empty() ? "random" : options.source) {
  const auto& names = search::kSeedStrategyNames;
  const auto* strategy = std::ranges::find(names, lower(source_));
  is_saved_ = strategy == names.end();
  if (is_saved_ && !std::filesystem::exists(source_))
    throw invalid_value(
        "seeds", source_,
        fmt::format("one of {}, or a queue that `seeds` saved", fmt::join(names, ", ")));
  if (!is_saved_) options_.strategy = static_cast<search::SeedStrategy>(strategy - names.begin());
  options_.size = options.count.value_or(kSeeds);
  options_.candidates = options.candidates.value_or(options_.candidates);
  options_.comparisons = options.comparisons.value_or(options_.comparisons);
}

void SeedChoice::find_in(const data::ImageSet& real, const DataOptions& data, Job& job) {
  if (!is_saved_) return;
  std::unordered_map<std::string_view, std::size_t> rows;
  for (std::size_t row = 0; row < real.count(); ++row)
    rows.emplace(bytes_of(real.images[row]), row);
  const data::Images images =
      data::converted(load_set(source_, data, job).training().images, real.images.shape);
  saved_.clear();
  for (std::size_t i = 0; i < images.count(); ++i) {
    const auto found = rows.find(bytes_of(images[i]));
    if (found == rows.end()) {
      throw InputError(source_,
                       fmt::format("its image {} is not one of the data's training images", i),
                       "Give the --data, --split and --limit from which the queue was made.");
    }
    saved_.push_back(found->second);
  }
}

std::vector<std::size_t> SeedChoice::queue(const data::ImageSet& real,
                                           const std::vector<std::size_t>& among,
                                           const oracle::CnnReferee* referee,
                                           std::uint64_t seed) const {
  if (is_saved_) return saved_;
  std::vector<std::size_t> rows = search::seed_queue(
      real.select(among), options_,
      [&](data::ImageView images) { return referee->judge.look(images).features; },
      Random(seed).fork("seeds"));
  for (std::size_t& row : rows) row = among[row];
  return rows;
}

}  // namespace faultline
