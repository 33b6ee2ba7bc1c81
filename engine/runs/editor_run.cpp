#include "engine/runs/editor_run.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "data/transforms.hpp"
#include "engine/runs/run_folder.hpp"
#include "gan/generator_file.hpp"

namespace faultline {

std::optional<gan::TrainedEditor> load_editor_for(const Path& path, const data::Dataset& dataset) {
  std::optional<gan::TrainedEditor> trained = gan::load_editor(path);
  if (!trained) return {};
  const gan::EditorLayout& layout = trained->editor.layout();
  const std::vector<std::string> numbers = data::numbered_classes(layout.class_count);
  const bool has_same_classes = layout.class_count == dataset.class_count() &&
                                (trained->class_names == dataset.class_names ||
                                 trained->class_names == numbers || dataset.class_names == numbers);
  if (!has_same_classes || layout.channels != dataset.shape().channels)
    throw InputError(path, "its editor was trained on other classes, or other colours",
                     "Give the file that was trained on this data, or train one on it.");
  return trained;
}

gan::TrainedEditor require_editor(const Path& path, const data::Dataset& dataset) {
  if (auto trained = load_editor_for(path, dataset)) return std::move(*trained);
  throw InputError(path, "it holds no editor",
                   "Make one with `faultline train --data DATA --editor-only -o editor.h5`.");
}

Path editor_journal(const Path& file) { return journal_path(file, "editor"); }

std::optional<gan::TrainedEditor> EditorRun::perform(
    const Path& file, const Resuming& resuming, Job& job,
    const std::function<void(const gan::TrainedEditor&)>& save) {
  // Without a model to feed, no more pixels are needed than the discriminator sees.
  if (targets.graphs.empty())
    real.images =
        data::converted(real.images, data::fitted(real.images.shape, data::kLargestSmallSide));
  // The fingerprint ignores the models' order, which an editor's aims do not.
  const std::string recipe = sha256_of_text(
      fmt::format("{}", std::tuple(identity_of(real), targets.fingerprint(), targets.names,
                                   start ? start->recipe : "", options.seed, options.rate_factor,
                                   options.uses_discriminator, options.uses_coverage)));
  std::optional<gan::TrainedEditor> trained;
  if (resuming.is_asked && exists(file)) trained = gan::load_editor(file);
  if (!trained || trained->recipe != recipe) {
    if (fills_file && resuming.finds(file) && !resuming.finds(editor_journal(file)))
      resuming.give_up(file, "it holds other work, or the data or the options have changed");
    options.journal = resuming.open(editor_journal(file), recipe, job);
    job.enable_graceful_stop();
    trained =
        gan::train_editor(real, class_names, targets, start ? &*start : nullptr, options, job);
    trained->recipe = recipe;
    if (job.stop_requested()) return {};
    if (ranks::is_first() && !trained->health.trouble()) save(*trained);
    options.journal.discard();
  }
  trouble = ranks::gather(trained->health.trouble().value_or(""))[0];
  if (trouble.empty()) return trained;
  job.warn(
      fmt::format("The editor's training failed, since {}. Try a lower --learning-rate.", trouble));
  return {};
}

std::optional<gan::TrainedEditor> EditorRun::perform_in(const OutputOptions& output, Job& job) {
  const Path file = RunFolder{output.path}.editor();
  return perform(file, Resuming(output), job,
                 [&](const auto& editor) { gan::save_editor_file(editor, file); });
}

}  // namespace faultline
