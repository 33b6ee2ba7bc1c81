#pragma once

#include "core/monitor.hpp"
#include "gan/acgan.hpp"
#include "gan/editor.hpp"
#include "gan/tuning.hpp"

namespace faultline::gan {

struct EditorOptions {
  Budget budget;
  double rate_factor = 1;  ///< Of the usual learning rates.
  bool uses_discriminator = true;
  bool uses_coverage = true;
  bool reduced_precision = false;
  std::uint64_t seed = 0;
  data::Journal journal;  ///< The training goes on from what it holds.
};

inline constexpr std::int64_t kUsualEditorSteps = 300;
/// Images in each step, however many ranks there are.
int editor_batch(data::ImageShape shape);

/// Trains the image-conditioned ACGAN on the `real` images, from the `start` if there is one. With
/// `targets`, which take images of that shape, FuzzGAN's terms aim it at each in turn.
///
/// On a CPU, a seed and a number of steps give the same editor, bit for bit, with any number of
/// threads and ranks, and after resuming. Every rank does all of the work.
TrainedEditor train_editor(const data::ImageSet& real, const std::vector<std::string>& class_names,
                           const TargetModels& targets, const TrainedEditor* start,
                           const EditorOptions& options, Monitor& monitor);

}  // namespace faultline::gan
