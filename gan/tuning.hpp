#pragma once

#include <functional>

#include "core/monitor.hpp"
#include "data/dataset.hpp"
#include "gan/acgan.hpp"
#include "gan/generator_file.hpp"

namespace faultline::gan {

/// What a generator is tuned for.
struct TargetModels {
  /// One model's faults or border, or two models' disagreement.
  Goal goal = Goal::faults;
  std::vector<std::string> names;
  /// From pixels in [0, 1] at the generator's size, laid out [C, H, W], to logits.
  std::vector<oracle::Graph> graphs;

  /// The same for the same functions and goal, whatever the models' names and order.
  [[nodiscard]] std::string fingerprint() const;
};

struct TuneOptions {
  Budget budget;  ///< With neither limit, 900 steps.
  AcganOptions acgan{.generator_rate = 1e-3, .discriminator_rate = 3e-4, .momentum = 0.5};
  double error_weight = 1.5;
  double disagreement_weight = 1.5;
  std::optional<double> neuron_weight;  ///< By default, only one model's faults have this term.
  double label_weight = 1.5;
  double novelty_weight = 25;
  double shade_weight = 2;
  double variety_weight = 10;
  double feature_weight = 1.5;
  bool paper_loss = false;        ///< The error and neuron terms as FuzzGAN prints them.
  bool monitors_collapse = true;  ///< Steer the terms' weights to hold the quality.
  std::uint64_t seed = 0;
};

/// Goes on training the file's plain generator as an ACGAN, with terms that aim it at the targets.
/// `checkpoint` is given a usable tuning now and then.
Tuning tune(const GeneratorFile& file, const data::ImageSet& real, const TargetModels& targets,
            const TuneOptions& options, Monitor& monitor,
            const std::function<void(const Tuning&)>& checkpoint);

}  // namespace faultline::gan
