#include <numeric>

#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/outputs.hpp"
#include "apps/options/seed_options.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/zip.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"
#include "gan/training.hpp"

namespace faultline::apps {
namespace {

/// Features need a far shorter training than labels do.
constexpr std::int64_t kFeatureSteps = 600;

gan::GeneratorFile feature_source(const Arguments& arguments, data::Dataset& dataset,
                                  Console& console) {
  if (!arguments.has("generator")) {
    console.say("No --generator was given, so a small network is trained for the features.");
    return gan::train(dataset,
                      {.budget = {kFeatureSteps}, .referee_only = true, .seed = seed_of(arguments)},
                      console, {});
  }
  gan::GeneratorFile file = load_generator_for(arguments.path("generator"), dataset, console);
  return file;
}

Exit run_seeds(const Arguments& arguments, Console& console) {
  const auto& names = search::kSeedStrategyNames;
  const std::string strategy = arguments.choice("strategy", {names.begin(), names.end()});
  const SeedChoice choice(arguments, "strategy", "count");
  const Path path = output_file(arguments, {".npz"});
  data::Dataset dataset = load_inputs(arguments, console).dataset;
  dataset.require_labels();
  const data::ImageSet& pool = dataset.training();
  std::vector<std::size_t> rows(pool.count());
  std::iota(rows.begin(), rows.end(), 0);
  if (choice.options().strategy == search::SeedStrategy::dfuzzer_fb) {
    const gan::GeneratorFile file = feature_source(arguments, dataset, console);
    rows = choice.queue({data::converted(pool.images, file.shape), pool.labels}, rows,
                        &file.referee, seed_of(arguments));
  } else {
    rows = choice.queue(pool, rows, nullptr, seed_of(arguments));
  }
  if (arguments.has("count") && rows.size() < choice.options().size)
    console.warn(
        fmt::format("The data has only {} training images, so all are taken.", rows.size()));

  const data::ImageSet queue = pool.select(rows);
  const std::vector<std::int64_t> numbers(rows.begin(), rows.end());
  data::write_file(path,
                   data::encode_zip({{"x.npy", data::encode_npy(queue.images)},
                                     {"y.npy", data::encode_npy(queue.labels)},
                                     {"row.npy", data::encode_npy(numbers)},
                                     {"class_names.npy", data::encode_npy(dataset.class_names)}}));
  console.result(
      fmt::format("Wrote {} seeds, chosen by {}, to {}. Give it to a fuzzer with --seeds.\n",
                  data::with_commas(std::ssize(rows)), strategy, path.native()),
      {{"output", path}, {"strategy", strategy}, {"seeds", rows.size()}, {"rows", rows}});
  return kDone;
}

}  // namespace

Command seeds_command() {
  return {"seeds",
          "--data D [--strategy NAME] [-n N] -o seeds.npz",
          "Choose a diverse queue of real images for the seed-based fuzzers.",
          0,
          0,
          joined({data_options(),
                  output_options("seeds.npz", "The queue."),
                  {{"strategy", "NAME", "random, ib-sq, dfuzzer-ib or dfuzzer-fb (random)."},
                   {"count,n", "N", "Size of the queue (5,000)."},
                   {"generator", "gen.h5", "For dfuzzer-fb: its referee gives the features."}},
                  seed_strategy_options()}),
          run_seeds,
          {"--data images --strategy ib-sq -n 200 -o seeds.npz"}};
}

}  // namespace faultline::apps
