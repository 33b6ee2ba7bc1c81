#include "engine/inputs/seed_choice.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/zip.hpp"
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
  // Each image goes by its file where both sides have one, and else by its pixels.
  std::vector<std::string> wanted;
  const bool by_file = !real.files.empty() && extension_of(source_) == ".npz" &&
                       std::ranges::count(data::ZipArchive(source_).names(), kSeedFiles) > 0;
  if (by_file) {
    wanted = data::read_npy(*data::ZipArchive(source_).open(kSeedFiles)).texts;
  } else {
    const data::Images images =
        data::converted(load_set(source_, data, job).training().images, real.images.shape);
    for (std::size_t i = 0; i < images.count(); ++i) wanted.push_back(sha256(images[i].pixels));
  }
  const auto rows = search::rows_by_identity(real, by_file);
  saved_.clear();
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const auto found = rows.find(wanted[i]);
    if (found == rows.end()) {
      throw InputError(source_,
                       fmt::format("its image {} is not one of the data's training images", i),
                       "Give the --data, --split and --limit from which the queue was made.");
    }
    saved_.push_back(found->second);
  }
}

data::Rows SeedChoice::queue(const data::ImageSource& real, const data::Rows& among,
                             const oracle::Features& features, std::uint64_t seed) const {
  if (is_saved_) return real.readable(saved_);
  return search::seed_queue(real, among, options_, features, Random(seed).fork("seeds"));
}

}  // namespace faultline
