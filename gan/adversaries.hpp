#pragma once

#include "gan/acgan.hpp"
#include "gan/loss_term.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/checkpoint.hpp"
#include "oracle/training/fit.hpp"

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
  /// What the discriminator sees of real or generated images.
  virtual at::Tensor shown(const at::Tensor& pixels, Random& /*random*/) const { return pixels; }
};

/// For a generator that ends in the logits of pixels. With an `encoding` it is a trained one, whose
/// batch statistics are left as they are.
std::unique_ptr<GeneratorTask> noise_to_image(int class_count, TargetEncoding encoding = {});

/// A generator and its discriminator in training, with a running average of the generator.
class Adversaries {
 public:
  /// Keeps a reference to `real`.
  Adversaries(const AcganState& start, const data::ImageSet& real, int class_count,
              std::unique_ptr<GeneratorTask> task, const AcganOptions& options,
              const Random& random);

  RealBatch next_batch();
  /// One step of each network; `pace` scales their learning rates. Returns the discriminator's
  /// loss, the generator's adversarial loss, and each term's before it is weighted.
  std::vector<float> step(const std::vector<WeightedTerm>& terms, double pace);
  /// Moves the average this share of the way to the generator.
  void update_average(double share);
  /// From now on the discriminator sees real and generated images shifted, and in other tones
  /// (differentiable augmentation: Zhao et al., 2020).
  void begin_jitter() { jitters_ = true; }

  [[nodiscard]] const oracle::TorchGraph& generator() const { return generator_; }
  [[nodiscard]] oracle::TrainingState training_state() const;
  /// With the averaged generator.
  [[nodiscard]] AcganState state(std::int64_t steps) const;

 private:
  /// Trains the discriminator. Returns its loss, and then the generator's against it.
  std::array<at::Tensor, 2> contest(const RealBatch& real, const at::Tensor& generated,
                                    double pace);

  const data::ImageSet& real_;
  int class_count_;
  std::unique_ptr<GeneratorTask> task_;
  AcganOptions options_;
  Random random_;
  Shuffler shuffler_;
  oracle::TorchGraph generator_;
  oracle::TorchGraph average_;
  oracle::TorchGraph discriminator_;
  oracle::Adam generator_adam_;
  oracle::Adam discriminator_adam_;
  bool jitters_ = false;
};

}  // namespace faultline::gan
