#include "apps/options/seed_options.hpp"

#include <fmt/ranges.h>

#include <unordered_map>

#include "data/error.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

constexpr int kSeeds = 5000;

}  // namespace

Options seed_strategy_options() {
  return {{"candidates", "N", "For dfuzzer-ib and dfuzzer-fb: images drawn for each place (10)."},
          {"comparisons", "N", "For those: the most seeds that each is compared with (10)."}};
}

SeedChoice::SeedChoice(const Arguments& arguments, const std::string& source_option,
                       const std::string& size_option)
    : source_(arguments.text(source_option).value_or("random")) {
  const auto& names = search::kSeedStrategyNames;
  const auto* strategy = std::ranges::find(names, data::lower(source_));
  is_saved_ = strategy == names.end();
  if (is_saved_ && !std::filesystem::exists(source_))
    arguments.reject(source_option, fmt::format("one of {}, or a queue that `seeds` saved",
                                                fmt::join(names, ", ")));
  if (!is_saved_) options_.strategy = static_cast<search::SeedStrategy>(strategy - names.begin());
  options_.size = arguments.size(size_option, kSeeds, 1, 100'000'000);
  options_.candidates = arguments.count("candidates", 1, 100'000).value_or(options_.candidates);
  options_.comparisons = arguments.count("comparisons", 1, 100'000).value_or(options_.comparisons);
}

void SeedChoice::find_in(const data::ImageSet& real, const Arguments& arguments, Console& console) {
  if (!is_saved_) return;
  std::unordered_map<std::string_view, std::size_t> rows;
  for (std::size_t row = 0; row < real.count(); ++row)
    rows.emplace(bytes_of(real.images[row]), row);
  const data::Images images =
      data::converted(load_set(source_, arguments, console).training().images, real.images.shape);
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
                                           const oracle::Referee* referee,
                                           std::uint64_t seed) const {
  if (is_saved_) return saved_;
  std::vector<std::size_t> rows = search::seed_queue(
      real.select(among), options_,
      [&](data::ImageView images) { return referee->judge.look(images).features; },
      data::Random(seed).fork("seeds"));
  for (std::size_t& row : rows) row = among[row];
  return rows;
}

}  // namespace faultline::apps
