#pragma once

#include "gan/acgan.hpp"
#include "gan/loss_term.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/checkpoint.hpp"
#include "oracle/training/fit.hpp"

namespace faultline::gan {

/// A generator and its discriminator in training, with a running average of the generator.
class Adversaries {
 public:
  struct Batch {
    at::Tensor pixels;
    std::vector<int> classes;
  };

  /// `start.generator` ends in the logits of pixels. With an `encoding` it is a trained one, whose
  /// batch statistics are left as they are. Keeps a reference to `real`.
  Adversaries(const AcganState& start, const data::ImageSet& real, int class_count,
              TargetEncoding encoding, const AcganOptions& options, const Random& random);

  Batch next_batch();
  /// One step of each network; `pace` scales their learning rates. Returns the discriminator's
  /// loss, the generator's adversarial loss, and each term's before it is weighted.
  std::vector<float> step(const std::vector<WeightedTerm>& terms, double pace);
  /// Moves the average this share of the way to the generator.
  void update_average(double share);

  [[nodiscard]] const oracle::TorchGraph& generator() const { return generator_; }
  [[nodiscard]] oracle::TrainingState training_state() const;
  /// With the averaged generator.
  [[nodiscard]] AcganState state(std::int64_t steps) const;

 private:
  const data::ImageSet& real_;
  int class_count_;
  TargetEncoding encoding_;
  AcganOptions options_;
  Random random_;
  Shuffler shuffler_;
  oracle::TorchGraph generator_;
  oracle::TorchGraph average_;
  oracle::TorchGraph discriminator_;
  oracle::Adam generator_adam_;
  oracle::Adam discriminator_adam_;
};

}  // namespace faultline::gan
