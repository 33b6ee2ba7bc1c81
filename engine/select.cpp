#include "core/random.hpp"
#include "data/results/json.hpp"
#include "engine/engine.hpp"
#include "engine/field/field.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/repair/load_material.hpp"
#include "engine/report/pages.hpp"
#include "engine/report/repair_words.hpp"
#include "engine/report/sentences.hpp"
#include "engine/runs/outputs.hpp"
#include "engine/runs/referees.hpp"
#include "engine/runs/run_findings.hpp"
#include "engine/runs/run_folder.hpp"
#include "engine/select/conditions.hpp"
#include "gan/generator_file.hpp"
#include "oracle/selection/selector.hpp"
#include "oracle/selection/selector_file.hpp"
#include "ranking/contest.hpp"
#include "ranking/ranking.hpp"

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

}  // namespace

SelectResult select_model(const SelectOptions& options, const Context& context) {
  validate(options, select_table);
  Job job("select", context, {options, select_table});
  const std::vector<oracle::Card> cards = job.cards(options.models, 2);
  const std::optional<Path> output = claim_outputs(options, job, cards);
  const Conditions conditions(options);
  for (const Path& run : options.runs) std::ignore = RunFolder::existing(run);
  Path generator = options.generator;
  std::optional<Field> field = Field::open(options.field, generator, options.data, job);
  std::unique_ptr<repair::Material> material;
  std::unique_ptr<ranking::SelectorContest> contest;
  Inputs listed;
  if (options.runs.empty()) {
    listed = list_inputs(options.data, job, cards);
  } else {
    material = load_material(options.runs, options.data, cards, false, job);
    contest = std::make_unique<ranking::SelectorContest>(options.features, options.learn, *material,
                                                         Random(options.seed), job);
  }
  Inputs& inputs = material ? material->whole() : listed;
  std::unique_ptr<gan::GeneratorFile> file;
  if (const auto path = generator_for(generator, runs_among(options.runs), job)) {
    file = std::make_unique<gan::GeneratorFile>(open_generator(*path, inputs.dataset, job));
  }

  if (field) field->study(inputs, {camera_options({}, options.seed)}, job);
  const gan::Camera* camera = field ? field->camera() : nullptr;
  const bool is_for_field =
      field && field->result.camera && field->result.camera->status != kUnexplained;
  const ranking::Request request{
      .given_sets = conditions.given_sets(inputs, job),
      .ranges = conditions.ranges(ranking::framing_of_sets(inputs).shape, is_for_field),
      .is_expected =
          [&](const std::string& set) { return conditions.is_expected(set, camera != nullptr); },
      .samples = options.samples,
      .max_latency = options.max_latency,
      .random = Random(options.seed),
      .camera = camera,
      .is_for_field = is_for_field};
  SelectResult result = ranking::rank_models(inputs, request, file.get(), job);
  if (field) result.field = field->result;
  // A ranking on other pictures does not say which model suits the field.
  if (field && !is_for_field) result.recommended.reset();
  const RankedSet& real = result.sets.at(0);
  if (const std::string remark =
          duplicates_and_ties(static_cast<int>(real.images), real.pictures, 0);
      !remark.empty())
    job.note(remark.substr(1));
  if (contest) {
    for (const RunFolder& run : runs_among(options.runs))
      ranking::take_shares_seen(run.summary_if_any(), inputs.models, result);
    const bool embeds = material->inputs.dataset.holds_photos() && options.features != "outputs";
    const oracle::Selector selector = contest->hold(
        embeds ? open_backbone({.backbone = options.backbone}, job) : nullptr, result, job);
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
