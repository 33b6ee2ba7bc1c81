#include "gan/figures.hpp"

namespace faultline::gan {

namespace {

SampleQuality sample_quality(const Fidelity& fidelity, std::optional<double> frechet = {}) {
  return {fidelity.label_kept, fidelity.precision, fidelity.recall, frechet};
}

}  // namespace

std::optional<TuningInfo> tuning_info(const GeneratorFile& file) {
  if (!file.tuning) return {};
  const Tuning& tuning = *file.tuning;
  TuningInfo info{std::string(kGoalNames.at(static_cast<std::size_t>(tuning.goal))),
                  tuning.target_names, tuning.steps, tuning.back_offs};
  for (Index column = 0; tuning.curves.rows() > 0 && column < tuning.curves.cols(); ++column) {
    const auto values = tuning.curves.col(column);
    info.curves.emplace_back(tuning.curve_names[column],
                             std::vector<float>(values.begin(), values.end()));
  }
  return info;
}

std::optional<Named<std::vector<float>>> history_of(const GeneratorFile& file) {
  if (file.history.figures.rows() == 0) return {};
  Named<std::vector<float>> history;
  for (const char* name : {"step", "label_kept", "frechet"}) {
    const auto values = file.history.figures.col(std::ssize(history));
    history.emplace_back(name, std::vector<float>(values.begin(), values.end()));
  }
  return history;
}

EditorInfo editor_info(const TrainedEditor& trained) {
  const auto [change, latent_effect, saturated] = trained.health;
  return {trained.steps, change, latent_effect, saturated};
}

std::optional<GeneratorQuality> quality_of(const GeneratorFile& file) {
  const Quality& measured = file.active_quality();
  if (measured.classes.empty()) return {};
  GeneratorQuality quality{sample_quality(measured.samples, measured.frechet),
                           sample_quality(measured.real, measured.real_frechet)};
  for (const ClassQuality& entry : measured.classes)
    quality.classes.push_back({sample_quality(entry.samples), file.class_names.at(entry.label),
                               entry.training_images, entry.variety});
  return quality;
}

void describe(const GeneratorFile& file, GeneratorInfo& info) {
  info.shape = {file.shape.height, file.shape.width, file.shape.channels};
  info.steps = file.steps;
  info.quality = quality_of(file);
  const std::vector<ClassQuality>& classes = file.quality.classes;
  info.collapsed =
      file.generator && (classes.empty() || std::ranges::any_of(classes, is_collapsed));
  info.tuning = tuning_info(file);
}

}  // namespace faultline::gan
