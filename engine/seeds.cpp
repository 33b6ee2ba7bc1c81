#include <fmt/format.h>

#include <numeric>

#include "data/dataset.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/zip.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/generator_checks.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/inputs/seed_choice.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "gan/generator_file.hpp"
#include "gan/training.hpp"
#include "search/seeds.hpp"

namespace faultline {
namespace {

/// Features need a far shorter training than labels do.
constexpr std::int64_t kFeatureSteps = 600;

gan::GeneratorFile feature_source(const SeedsOptions& options, data::Dataset& dataset, Job& job) {
  if (options.generator.empty()) {
    job.say("No --generator was given, so a small network is trained for the features.");
    return gan::train(dataset,
                      {.budget = {kFeatureSteps},
                       .referee_only = true,
                       .seed = static_cast<std::uint64_t>(options.seed)},
                      job, {});
  }
  return load_generator_for(options.generator, dataset, job);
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
  std::vector<std::size_t> rows(pool.count());
  std::iota(rows.begin(), rows.end(), 0);
  if (choice.options().strategy == search::SeedStrategy::dfuzzer_fb) {
    const gan::GeneratorFile file = feature_source(options, dataset, job);
    rows = choice.queue({data::converted(pool.images, file.shape), pool.labels}, rows,
                        &file.referee, options.seed);
  } else {
    rows = choice.queue(pool, rows, nullptr, options.seed);
  }
  if (options.queue.count && rows.size() < choice.options().size)
    job.warn(fmt::format("The data has only {} training images, so all are taken.", rows.size()));

  const data::ImageSet queue = pool.select(rows);
  const std::vector<std::int64_t> numbers(rows.begin(), rows.end());
  write_file(path, data::encode_zip({{"x.npy", data::encode_npy(queue.images)},
                                     {"y.npy", data::encode_npy(queue.labels)},
                                     {"row.npy", data::encode_npy(numbers)},
                                     {"class_names.npy", data::encode_npy(dataset.class_names)}}));
  return {path,
          std::string(
              search::kSeedStrategyNames.at(static_cast<std::size_t>(choice.options().strategy))),
          std::ssize(rows), rows};
}

}  // namespace faultline
