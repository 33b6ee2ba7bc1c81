#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/random.hpp"
#include "data/images.hpp"
#include "gan/targets.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::gan {

/// A generator's input: each latent vector followed by its class, one-hot. With an `encoding`, the
/// last values of a latent vector choose a target, which follows the class in their place.
Matrix conditioned(const Matrix& latents, std::span<const int> classes, int class_count,
                   const TargetEncoding& encoding = {});

/// Rows generated from the prior, the standard normal distribution.
Matrix sample_latents(Index count, Index size, Random& random);

/// A trained class-conditional generator, kept as ONNX. Any number of threads may use it.
class Generator {
 public:
  /// `classes` are those that it was trained to generate. `name` is for messages.
  Generator(std::string onnx, data::ImageShape shape, int class_count, std::vector<int> classes,
            const std::string& name, TargetEncoding encoding = {});

  /// A user's own network. One that takes no class needs `name`, to say what it has generated.
  using Generate = std::function<data::Images(const Matrix& latents, std::span<const int> classes)>;
  using Name = std::function<std::vector<int>(data::ImageView images)>;
  Generator(Generate generate, Name name, Index latent_size, data::ImageShape shape,
            std::vector<int> classes);

  [[nodiscard]] data::Images generate(const Matrix& latents, std::span<const int> classes) const;
  /// Likewise, with the class that each is meant to show: the one that was asked for, where the
  /// network takes one.
  [[nodiscard]] data::ImageSet generate_set(const Matrix& latents,
                                            std::span<const int> classes) const;
  /// Plain samples, of each class in turn.
  [[nodiscard]] data::ImageSet sample(std::size_t count, Random& random) const;
  /// The same network, which is asked only for these of its classes.
  [[nodiscard]] Generator only(std::vector<int> classes) const;

  /// With the values that choose the target.
  [[nodiscard]] Index latent_size() const { return latent_size_; }
  [[nodiscard]] const TargetEncoding& encoding() const { return encoding_; }
  [[nodiscard]] const std::vector<int>& classes() const { return classes_; }
  /// These two are not for a user's own network.
  [[nodiscard]] const std::string& onnx() const { return onnx_; }
  [[nodiscard]] const oracle::Session& session() const { return *session_; }

 private:
  std::string onnx_;
  data::ImageShape shape_;
  std::vector<int> classes_;
  TargetEncoding encoding_;
  std::shared_ptr<const oracle::Session> session_;
  Index latent_size_;
  Generate generate_;
  Name name_;
};

/// One picture of `count` samples, a class to a row where they fill whole rows.
data::Images sample_grid(const Generator& generator, std::size_t count, Random random);

}  // namespace faultline::gan
