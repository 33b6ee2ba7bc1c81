#include "apps/cli/command.hpp"
#include "apps/options/generator_checks.hpp"
#include "apps/options/outputs.hpp"
#include "apps/select/contest.hpp"
#include "apps/select/ranking.hpp"
#include "apps/select/report.hpp"
#include "data/error.hpp"
#include "oracle/selection/selector_file.hpp"

namespace faultline::apps {
namespace {

constexpr int kSamples = 10'000;

/// The selector's file, if `-o` is given. Its report and its cards lie beside it.
std::optional<Path> claim_outputs(const Arguments& arguments,
                                  const std::vector<oracle::Card>& cards) {
  if (!arguments.has("output")) return {};
  for (const oracle::Card& card : cards) {
    if (arguments.has("train") && !card.command.empty())
      throw InputError(card.source, "it runs a command, which a saved selector never does",
                       "Give the model as a file, or leave -o out.");
  }
  Path path = arguments.path("output");
  if (data::extension_of(path) != ".h5") path /= "selector.h5";
  std::vector<Path> files{Path(path).replace_extension(".html"),
                          Path(path).replace_extension(".json")};
  for (std::size_t model = 0; model < cards.size() && arguments.has("train"); ++model)
    files.insert(files.end(), {path, oracle::member_card_path(path, model)});
  for (const Path& file : files) {
    for (const oracle::Card& card : cards) {
      if (std::error_code absent; std::filesystem::equivalent(file, card.path, absent))
        throw InputError(file, "it is one of the candidates", "Choose another name with -o.");
    }
    claim(file, arguments);
  }
  return path;
}

Exit run_select(const Arguments& arguments, Console& console) {
  const std::vector<oracle::Card> cards = operand_cards(arguments);
  const std::optional<Path> output = claim_outputs(arguments, cards);
  const int samples = arguments.size("samples", kSamples, 1, 1'000'000);
  const std::vector<RunFolder> runs = runs_named(arguments, "train");
  Inputs inputs = load_inputs(arguments, console, cards);
  const auto contest =
      runs.empty() ? nullptr : std::make_unique<SelectorContest>(arguments, inputs, console);
  std::unique_ptr<gan::GeneratorFile> file;
  if (const auto path = generator_for(arguments, runs, console)) {
    file = std::make_unique<gan::GeneratorFile>(load_generator_for(*path, inputs.dataset, console));
  }
  if (!inputs.dataset.has_unseen_split())
    console.warn("The data has no test split. A model that was trained on it has an advantage.");

  Json result = rank_models(inputs, file.get(), samples, data::Random(seed_of(arguments)), console);
  if (contest) {
    const oracle::Selector selector = contest->hold(result, console);
    if (!output) {
      console.note("The selector is not saved: -o does that.");
    } else {
      oracle::save_selector(selector, inputs.models, inputs.dataset.shape(), *output);
      result["output"] = *output;
    }
  }
  result.update({{"format_version", 1},
                 {"verdict", selection_verdict(result)},
                 {"notes", console.notes()},
                 {"warnings", console.warnings()}});
  if (output) {
    const Path report = Path(*output).replace_extension(".html");
    result["report"] = report;
    data::write_file(report, selection_page(result));
    data::write_file(Path(*output).replace_extension(".json"),
                     to_text(with_stored_paths(result, output->parent_path())));
  }
  console.result(selection_text(result), result);
  return kDone;
}

}  // namespace

Command select_command() {
  return {
      "select",
      "MODEL MODEL... --data D [--train RUN] [-o selector.h5]",
      "Rank models, and learn which to trust for which input.",
      2,
      1000,
      joined(
          {data_options(),
           output_options("PATH",
                          "An .h5 file for the selector, or a folder. The report goes beside it."),
           selector_options(),
           {{"generator", "gen.h5", "For the generated set, and its referee (the run's)."},
            {"samples", "N", "Images in each posed or generated set, before vetting (10,000)."}}}),
      run_select,
      {"old.onnx new.onnx --data images --train run -o selector.h5"}};
}

}  // namespace faultline::apps
