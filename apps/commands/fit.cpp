#include "oracle/training/fit.hpp"

#include <fmt/ranges.h>

#include "apps/cli/command.hpp"
#include "apps/options/fitting.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "data/error.hpp"
#include "data/text.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/architectures.hpp"

namespace faultline::apps {
namespace {

constexpr double kDefaultEpochs = 5;

oracle::Graph starting_point(const Arguments& arguments, const Inputs& inputs,
                             const data::Random& random, Console& console) {
  const auto& [dataset, models] = inputs;
  if (models.empty())
    return oracle::make_classifier(arguments.path("arch"), dataset.shape(), dataset.class_count(),
                                   random);
  return graph_to_train(models[0], dataset.shape(), arguments, console);
}

Exit run_fit(const Arguments& arguments, Console& console) {
  const data::Stopwatch clock;
  if (arguments.has("arch") == arguments.has("from")) {
    throw InputError(
        "fit", "it needs either --arch or --from",
        fmt::format("The architectures are: {}.", fmt::join(oracle::architecture_names(), ", ")));
  }
  oracle::FitOptions options = read_fit_options(
      arguments, arguments.has("from") ? 5e-4 : oracle::FitOptions().learning_rate);
  options.prune = static_cast<float>(arguments.number("prune", 0, 0.99).value_or(0));

  const data::Random random(seed_of(arguments));
  const Path path = output_file(arguments, {".onnx"});
  std::vector<oracle::Card> cards;
  if (arguments.has("from")) cards.push_back(oracle::card_for(arguments.path("from")));
  const Inputs inputs = load_inputs(arguments, console, cards);
  const data::Dataset& dataset = inputs.dataset;
  dataset.require_labels();

  options.budget = fit_budget(arguments, dataset.training().count(), options.batch, kDefaultEpochs);
  oracle::Graph start = starting_point(arguments, inputs, random.fork("weights"), console);
  catch_interrupts();
  const oracle::Fitted fitted =
      oracle::fit(std::move(start), dataset.training(), options, random.fork("fit"), console);
  const oracle::Model model = saved_model(fitted.graph, path, dataset);
  const double accuracy = oracle::accuracy(model.log_probabilities(dataset.measuring().images),
                                           dataset.measuring().labels);
  const bool unseen = dataset.has_unseen_split();
  if (console.stop_requested()) console.warn("Training was interrupted; the model is as it stood.");
  console.result(fmt::format("Wrote {} after {} steps in {}. Accuracy on {}: {}.\n", path.native(),
                             data::with_commas(fitted.steps), duration(clock.seconds()),
                             unseen ? "the " + data::name_of(dataset.measuring_split()) + " split"
                                    : "its own training images",
                             percent(accuracy)),
                 {{"output", path},
                  {"steps", fitted.steps},
                  {"seconds", clock.seconds()},
                  {"accuracy", accuracy},
                  {"split", data::name_of(dataset.measuring_split())},
                  {"interrupted", console.stop_requested()}});
  return console.stop_requested() ? kInterrupted : kDone;
}

}  // namespace

Command fit_command() {
  return {"fit",
          "--data D --arch NAME -o m.onnx",
          "Train a reference classifier, or prune and tune a model.",
          0,
          0,
          joined({data_options(),
                  output_options("m.onnx",
                                 "The model to write. It takes pixels in [0, 1] and gives logits."),
                  {{"arch", "NAME",
                    fmt::format("One of: {}.", fmt::join(oracle::architecture_names(), ", "))},
                   {"from", "MODEL", "Go on from this model, in place of --arch."},
                   {"prune", "SHARE", "Hold this share of each layer's smallest weights at zero."},
                   {"epochs", "N", "Budget in passes over the data (5, and at least 500 steps)."},
                   {"steps", "N", "Budget in steps."},
                   {"time", "TIME", "Budget in time, such as 90s."}},
                  fit_options("0.003; 0.0005 with --from")}),
          run_fit,
          {"--data images --arch lenet5 -o model.onnx",
           "--data images --from model.onnx --prune 0.7 -o pruned.onnx"}};
}

}  // namespace faultline::apps
