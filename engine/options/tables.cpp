#include "engine/options/tables.hpp"

#include <fmt/ranges.h>

#include "data/results/review.hpp"
#include "engine/options/groups.hpp"
#include "oracle/training/architectures.hpp"
#include "search/seeds.hpp"

namespace faultline {

Options replay_table(ReplayOptions& options) {
  return joined(
      {grouped("Replay",
               {{"model", &options.own_models, "FILE",
                 "One of the run's own models, which has moved, or is code that you trust."}}),
       data_options(options.data)});
}

Options export_table(ExportOptions& options) {
  std::vector<std::string> verdicts = choices_of(data::kReviewStatusNames);
  verdicts.insert(verdicts.begin(), {"usable", "all"});
  const Options own{
      {"kind", &options.kinds, "L:A:B",
       "Only this label and these answers, by name or number; * is any."},
      {"wrong",
       &options.wrong,
       "N",
       "Only findings on which model 1, or 2, is wrong.",
       {1, kMostTestedModels}},
      {"verdict",
       &options.verdict,
       "NAME",
       "By a person's review; usable is all but unrecognisable.",
       {},
       verdicts},
      {"unvetted", &options.unvetted, "",
       "Write the failures that --keep-unvetted kept, in place of the findings."},
      {"weakness",
       &options.weakness,
       "N",
       "Write the held-out images of this weakness, counted from 1, in place of the findings.",
       {1, 1000}},
      {.name = "for",
       .field = &options.purpose,
       .value = "USE",
       .help = "Write fresh images of the run's weaknesses, made from training images.",
       .choices = {"training"},
       .is_optional = true},
      {"model", &options.model, "MODEL",
       "With --data: add this model's measures, which --select goes by."}};
  return joined({output_options(options.output, "PATH", "An .npz file, or else a folder."),
                 grouped("Export", own),
                 selection_options(options.selection),
                 data_options(options.data),
                 {seed_option(options.seed)}});
}

Options review_table(ReviewOptions& options) {
  const Options own{
      {"count", &options.count, "N", "The most pictures to show.", {1, 100'000}},
      {"findings", &options.findings, "",
       "Review the findings, in a run that has disputed field pictures too."},
      {"answers", &options.answers, "FILE", "Take in the answers that the page saved."}};
  return joined({grouped("Review", own),
                 output_options(options.output, "FILE", "The page (RUN/review.html)."),
                 {seed_option(options.seed)}});
}

Options retrain_table(RetrainOptions& options) {
  const Options own{
      {"add", &options.runs, "RUN|SET",
       "A run whose findings and weaknesses to learn from, or any labelled set."},
      {"vetted-only", &options.vetted_only, "", "Leave out the unvetted failures that a run kept."},
      {"share",
       &options.share,
       "S",
       "Repeat the findings until they are this share of the images.",
       {0, 0.9}},
      {"rounds",
       &options.rounds,
       "N",
       "Search and repair so many times (2, or 1 without searches).",
       {1, 100}},
      {"epochs",
       &options.fitting.epochs,
       "N",
       "A round's budget in passes over the real images (10).",
       {0.001, 1e4}},
      {"steps", &options.fitting.budget.count, "N", "A round's budget in steps.", {1}},
      {"time", &options.fitting.budget.seconds, "TIME",
       "Budget for all the training, the control's too."},
      {"control",
       &options.control,
       "WHAT",
       "What the control gets instead: real images, or random edits.",
       {},
       {"real", "edits"}},
      {"edits", &options.edits, "LIST",
       "The named edits that keep a label true, for training and for the fresh search."},
      {"no-control", &options.no_control, "", "Train no control."}};
  const Options searches{{"queries", &options.queries, "N",
                          "Budget of each fresh search; 0 for none (the run's, up to 50,000)."},
                         {"generator", &options.generator, "gen.h5",
                          "For the fresh searches, or a camera to learn from (the run's)."},
                         pose_option(options.pose)};
  return joined(
      {data_options(options.data),
       output_options(options.output, "new.onnx",
                      "The new model. Its card and its report are put beside it."),
       resume_options(options.output),
       grouped("Repair", own),
       field_options(options.field),
       selection_options(options.selection),
       fitting_options(options.fitting, "3% of the mean size of the weights, or less if deep"),
       grouped("Search", searches),
       referee_options(options.referee),
       {seed_option(options.seed)}});
}

Options select_table(SelectOptions& options) {
  const Options own{
      {"set", &options.sets, "NAME=PATH",
       "A further column: a labelled set, a run or a generator file."},
      {"expect", &options.expect, "LIST",
       "The edits and sets that count beside real images, such as blur,exposure-,night (all)."},
      {"max-latency",
       &options.max_latency,
       "MS",
       "Recommend none that takes longer for one image on this machine.",
       {0, 1e9}},
      {"train", &options.runs, "RUN", "A run whose findings train a selector."},
      {"features",
       &options.features,
       "WHAT",
       "What the selector sees; auto takes the best in validation.",
       {},
       {"auto", "image", "outputs", "both"}},
      {"backbone", &options.backbone, "NAME",
       "The network in whose embedding the selector sees photographs, or none."},
      {"learn", &options.learn, "WHAT", "What its forest learns.", {}, {"auto", "model", "class"}},
      {"generator", &options.generator, "gen.h5",
       "For the generated set, and its referee (the run's); or a camera."},
      {"samples",
       &options.samples,
       "N",
       "Images in each posed or generated set, before vetting.",
       {1, 1e6}}};
  return joined(
      {data_options(options.data),
       output_options(options.output, "PATH",
                      "An .h5 file for the selector, or a folder. The report goes beside it."),
       grouped("Selection", own),
       field_options(options.field),
       {seed_option(options.seed)}});
}

Options explain_table(ExplainOptions& options) {
  const Options own{{"run", &options.run, "RUN",
                     "A run or a gate of these models, whose weaknesses are to be explained."},
                    {"mend", &options.mend, "NEW.onnx",
                     "Write a quantised model that is cured, unless the cure does harm."},
                    {"integers-only", &options.integers_only, "", "Leave no layer of it in float."},
                    {"images",
                     &options.images,
                     "N",
                     "The images on which causes are measured. Mending takes four times as many.",
                     {4, 512}}};
  return joined({data_options(options.data),
                 output_options(options.output, "FOLDER", "For report.html and explanation.json."),
                 grouped("Explaining", own),
                 {seed_option(options.seed)}});
}

Options check_table(CheckOptions& options) {
  return joined({data_options(options.data),
                 output_options(options.output, "PATH",
                                "Write model cards into this folder, or one as this .ini file.")});
}

Options predict_table(PredictOptions& options) {
  return joined(
      {data_options(options.data), output_options(options.output, "p.npy", "The file to write."),
       grouped("Output",
               {{"raw", &options.raw, "", "Write the outputs as the model gives them."}})});
}

Options judge_table(JudgeOptions& options) {
  const Options own{{"generator", &options.generator, "gen.h5", "The file that holds the referee."},
                    {"real", &options.real, "PATH", "With --referee: the real, labelled data."}};
  return joined(
      {data_options(options.data),
       output_options(options.output, "v.csv", "Gets index, label, confidence and accepted."),
       grouped("Referee", own), referee_options(options.referee)});
}

Options score_table(ScoreOptions& options) {
  const Options own{
      {"real", &options.real.path, "PATH", "The real images: a file or a folder (docs/data.md)."},
      {"generator", &options.generator, "gen.h5",
       "Its referee gives the features, and its size the images'."},
      {"features", &options.features, "X",
       "referee, backbone, pixels or a model (referee with --generator; else backbone for "
       "photographs, or pixels)."},
      {"backbone", &options.backbone, "MODEL", "The network of --features backbone."},
      {"layer", &options.layer, "N",
       "The model's layer, by number, or \"output\" (the last before the logits)."},
      {"inception", &options.inception, "",
       "The model is Inception-v3 with the FID weights, so call the distance FID."}};
  return joined({grouped("Scores", own),
                 without(data_options(options.real), {"data"}),
                 {seed_option(options.seed)}});
}

Options coverage_table(MeasureCoverageOptions& options) {
  return joined(
      {data_options(options.data), coverage_options(options.coverage),
       grouped("Coverage", {{"generator", &options.generator, "gen.h5",
                             "Count only the images that its referee finds realistic."}})});
}

Options seeds_table(SeedsOptions& options) {
  const Options own{{"strategy",
                     &options.queue.source,
                     "NAME",
                     "How to choose (random).",
                     {},
                     choices_of(search::kSeedStrategyNames),
                     "",
                     true},
                    {"count", &options.queue.count, "N", "Size of the queue (5,000).", {1, 1e8}},
                    {"generator", &options.generator, "gen.h5",
                     "For dfuzzer-fb: its referee gives the features."}};
  return joined({data_options(options.data),
                 output_options(options.output, "seeds.npz", "The queue."),
                 grouped("Queue", joined({own, seed_strategy_options(options.queue)})),
                 {seed_option(options.seed)}});
}

Options train_table(TrainOptions& options) {
  const Options own{
      {"time", &options.training.budget.seconds, "TIME", "Budget for all of it, such as 5m."},
      {"steps",
       &options.training.budget.count,
       "N",
       "Budget in generator steps; repeatable (1,500 to 6,000, by data size).",
       {1}},
      {"target", &options.targets, "MODEL",
       "Tune for this model's faults, or for two models' disagreement."},
      {"from", &options.from, "gen.h5",
       "Train this generator further; with --target, only tune it (900 steps). An early one "
       "also loses the training images that it holds."},
      {"editor-only", &options.editor_only, "",
       "Train only the GAN of learned edits, which suits photographs of any size (300 steps)."},
      {"with",
       &options.with,
       "PART",
       "With --field: train the camera against this too.",
       {},
       {"discriminator"}}};
  return joined({data_options(options.data),
                 field_options(options.field),
                 output_options(options.output, "gen.h5", "The generator file."),
                 resume_options(options.output),
                 grouped("Training the generator", own),
                 training_options(options.training),
                 tuning_options(options.tuning),
                 {seed_option(options.seed)}});
}

Options sample_table(SampleOptions& options) {
  return joined({output_options(options.output, "FILE", "An .npz of x and y, or a .png grid."),
                 grouped("Output", {{"count",
                                     &options.count,
                                     "N",
                                     "How many, of each class in turn (1,000; 100 for a grid).",
                                     {1, 1e8}}}),
                 data_options(options.data),
                 {seed_option(options.seed)}});
}

Options fit_table(FitOptions& options) {
  const Options own{
      {"arch", &options.arch, "NAME",
       fmt::format("One of: {}.", fmt::join(oracle::architecture_names(), ", "))},
      {"from", &options.from, "MODEL", "Go on from this model, in place of --arch."},
      {"prune",
       &options.prune,
       "SHARE",
       "Hold this share of each layer's smallest weights at zero.",
       {0, 0.99}},
      {"epochs",
       &options.fitting.epochs,
       "N",
       "Budget in passes over the data (5, and at least 500 steps).",
       {0.001, 1e4}},
      {"steps", &options.fitting.budget.count, "N", "Budget in steps.", {1}},
      {"time", &options.fitting.budget.seconds, "TIME", "Budget in time, such as 90s."}};
  return joined({data_options(options.data),
                 output_options(options.output, "m.onnx",
                                "The model to write. It takes pixels in [0, 1] and gives logits."),
                 grouped("Training", own),
                 fitting_options(options.fitting, "0.003; 0.0005 with --from"),
                 {seed_option(options.seed)}});
}

}  // namespace faultline
