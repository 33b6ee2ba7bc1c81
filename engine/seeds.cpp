#include <fmt/format.h>

#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/zip.hpp"
#include "data/picture_reader.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/inputs/seed_choice.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/referees.hpp"
#include "gan/generator_file.hpp"
#include "gan/training.hpp"
#include "search/seeds.hpp"

namespace faultline {
namespace {

/// Features need a far shorter training than labels do.
constexpr std::int64_t kFeatureSteps = 600;

/// Those of the referee that a search would have.
oracle::Features features_for(const SeedsOptions& options, data::Dataset& dataset, Job& job) {
  const auto of_file = [](gan::GeneratorFile file) -> oracle::Features {
    return [referee = std::move(file.referee)](data::ImageView images) {
      return referee.features(images);
    };
  };
  if (!options.generator.empty()) return of_file(open_generator(options.generator, dataset, job));
  if (const auto backbone = dataset.holds_photos() ? open_backbone({}, job) : nullptr)
    return [backbone, &job](data::ImageView images) {
      return backbone->embed(images, {"embedding", 8, {}, images.count()}, job);
    };
  job.say("No --generator was given, so a small network is trained for the features.");
  return of_file(gan::train(dataset,
                            {.budget = {kFeatureSteps},
                             .referee_only = true,
                             .seed = static_cast<std::uint64_t>(options.seed)},
                            job, {}));
}

}  // namespace

SeedsResult choose_seeds(const SeedsOptions& options, const Context& context) {
  validate(options, seeds_table);
  Job job("seeds", context, {options, seeds_table});
  const SeedChoice choice(options.queue);
  const Path path = Outputs(job, options.output).file({".npz"});
  data::Dataset dataset = load_inputs(options.data, job).dataset;
  dataset.require_labels();
  const data::ImageSet& pool = dataset.training();
  const bool needs_features = choice.options().strategy == search::SeedStrategy::dfuzzer_fb;
  const data::Rows rows =
      choice.queue(pool, data::all_rows(pool.count()),
                   needs_features ? features_for(options, dataset, job) : nullptr, options.seed);
  if (options.queue.count && rows.size() < choice.options().size)
    job.warn(fmt::format("The data has only {} training images, so all are taken.", rows.size()));

  const data::ImageSet queue = pool.select(rows);
  const std::vector<std::int64_t> numbers(rows.begin(), rows.end());
  std::map<std::string, std::string> arrays{
      {"x.npy", data::encode_npy(queue.images)},
      {"y.npy", data::encode_npy(queue.labels)},
      {"row.npy", data::encode_npy(numbers)},
      {"class_names.npy", data::encode_npy(dataset.class_names)}};
  std::vector<std::string> files(queue.files.size());
  std::ranges::transform(queue.files, files.begin(), data::short_name);
  if (!files.empty()) arrays[kSeedFiles] = data::encode_npy(files);
  write_file(path, data::encode_zip(arrays));
  return {path,
          std::string(
              search::kSeedStrategyNames.at(static_cast<std::size_t>(choice.options().strategy))),
          std::ssize(rows), rows};
}

}  // namespace faultline
