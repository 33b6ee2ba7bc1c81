#pragma once

#include "gan/acgan.hpp"
#include "gan/loss_term.hpp"
#include "gan/trainable.hpp"

namespace faultline::gan {

struct RealBatch {
  data::ImageSet set;
  at::Tensor pixels;
};

/// How a generator's network makes images.
class GeneratorTask {
 public:
  virtual ~GeneratorTask() = default;
  /// As many as there are `real` ones, of the same classes.
  virtual GeneratedBatch generate(const oracle::TorchGraph& generator, const RealBatch& real,
                                  Random& random) const = 0;
};

/// For a generator that ends in the logits of pixels. With an `encoding` it is a trained one, whose
/// batch statistics are left as they are.
std::unique_ptr<GeneratorTask> noise_to_image(int class_count, TargetEncoding encoding = {});

/// A generator and its discriminator in training. The ranks average their gradients.
class Adversaries {
 public:
  /// Keeps a reference to `real`.
  Adversaries(const AcganState& start, const data::ImageSet& real, int class_count,
              std::unique_ptr<GeneratorTask> task, const AcganOptions& options,
              const Random& random);

  RealBatch next_batch();
  /// One step of each network; `rate_factor` scales their learning rates. Returns the
  /// discriminator's loss, the generator's adversarial loss, and each term's before it is weighted.
  std::vector<float> step(const std::vector<WeightedTerm>& terms, double rate_factor);
  void update_average(double share) { generator_.update_average(share); }
  /// From now on the discriminator sees real and generated images shifted, and in other tones
  /// (differentiable augmentation: Zhao et al., 2020).
  void begin_jitter() { jitters_ = true; }

  [[nodiscard]] const oracle::TorchGraph& generator() const { return generator_.network; }
  [[nodiscard]] oracle::TrainingState training_state() const;
  /// With the averaged generator.
  [[nodiscard]] AcganState state(std::int64_t steps) const;

 private:
  const data::ImageSet& real_;
  std::unique_ptr<GeneratorTask> task_;
  AcganOptions options_;
  Random random_;
  Shuffler shuffler_;
  AveragedGenerator generator_;
  Discriminator discriminator_;
  bool jitters_ = false;
};

}  // namespace faultline::gan
