#include "core/random.hpp"
#include "data/results/json.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/description.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/repair/material.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/repair_words.hpp"
#include "engine/runs/finding_pool.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/select/contest.hpp"
#include "engine/select/ranking.hpp"
#include "gan/generator_file.hpp"
#include "gan/suitability.hpp"
#include "oracle/selection/selector.hpp"
#include "oracle/selection/selector_file.hpp"

namespace faultline {
namespace {

/// The selector's file, if `-o` is given. Its report and its cards lie beside it.
std::optional<Path> claim_outputs(const SelectOptions& options, const Job& job,
                                  const std::vector<oracle::Card>& cards) {
  if (options.output.path.empty()) return {};
  for (const oracle::Card& card : cards) {
    if (!options.runs.empty() && !card.command.empty())
      throw InputError(card.source, "it runs a command, which a saved selector never does",
                       "Give the model as a file, or leave -o out.");
  }
  Path path = options.output.path;
  if (extension_of(path) != ".h5") path /= "selector.h5";
  std::vector<Path> files{Path(path).replace_extension(".html"),
                          Path(path).replace_extension(".json")};
  for (std::size_t model = 0; model < cards.size() && !options.runs.empty(); ++model)
    files.insert(files.end(),
                 {path, oracle::member_card_path(path, model), oracle::backbone_card_path(path)});
  for (const Path& file : files) Outputs(job, options.output).claim(file);
  return path;
}

/// A run on photographs keeps no referee, but its summary says what that saw of its own models.
void take_shares_seen(const RunResult& run, const std::vector<oracle::Model>& models,
                      SelectResult& result) {
  for (std::size_t place = 0; place < models.size(); ++place) {
    if (result.models[place].mistakes_seen) continue;
    const std::vector<FileHash> files = model_info(models[place]).files;
    for (const ModelInfo& tested : run.models) {
      if (!files.empty() &&
          std::ranges::equal(files, tested.files, {}, &FileHash::sha256, &FileHash::sha256))
        result.models[place].mistakes_seen = tested.mistakes_seen;
    }
  }
}

}  // namespace

SelectResult select_model(const SelectOptions& options, const Context& context) {
  validate(options, select_table);
  Job job("select", context, {options, select_table});
  const std::vector<oracle::Card> cards = job.cards(options.models, 2);
  const std::optional<Path> output = claim_outputs(options, job, cards);
  const Conditions conditions(options);
  for (const Path& run : options.runs) std::ignore = RunFolder::existing(run);
  std::unique_ptr<Material> material;
  std::unique_ptr<SelectorContest> contest;
  Inputs listed;
  if (options.runs.empty()) {
    listed = list_inputs(options.data, job, cards);
  } else {
    material = std::make_unique<Material>(options.runs, options.data, cards, false, job);
    contest = std::make_unique<SelectorContest>(options, *material, job);
  }
  Inputs& inputs = material ? material->whole() : listed;
  std::unique_ptr<gan::GeneratorFile> file;
  if (const auto path = generator_for(options.generator,
                                      material ? material->runs : std::vector<RunFolder>(), job)) {
    file = std::make_unique<gan::GeneratorFile>(open_generator(*path, inputs.dataset, job));
  }

  SelectResult result = rank_models(inputs, conditions, file.get(), options, job);
  if (contest) {
    for (const RunFolder& run : material->runs)
      take_shares_seen(run.summary_if_any(), inputs.models, result);
    const oracle::Selector selector = contest->hold(result, job);
    if (!output) {
      job.note("The selector is not saved: -o does that.");
    } else {
      oracle::save_selector(selector, inputs.models, material->inputs.dataset.shape(), *output);
      result.output = *output;
    }
  }
  result.verdict = verdict_of(result);
  result.notes = job.notes();
  result.warnings = job.warnings();
  if (output) {
    result.report = Path(*output).replace_extension(".html");
    write_file(*result.report, select_page(result));
    save_result(result, Path(*output).replace_extension(".json"));
  }
  return result;
}

}  // namespace faultline
