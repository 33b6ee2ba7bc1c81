#pragma once

#include <memory>
#include <span>
#include <string>

#include "data/images.hpp"
#include "data/random.hpp"
#include "gan/aims.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::gan {

/// A generator's input: each latent vector followed by its class, one-hot. With `aims`, the last
/// values of a latent vector choose an aim, which follows the class in their place.
Matrix conditioned(const Matrix& latents, std::span<const int> classes, int class_count,
                   const Aims& aims = {});

/// Rows drawn from the prior, the standard normal distribution.
Matrix draw_latents(Index count, Index size, data::Random& random);

/// A trained class-conditional generator, kept as ONNX. Any number of threads may use it.
class Generator {
 public:
  /// `classes` are those that it was trained to draw. `name` is for messages.
  Generator(std::string onnx, data::ImageShape shape, int class_count, std::vector<int> classes,
            const std::string& name, Aims aims = {});

  /// A user's own network. One that takes no class needs `name`, to say what it has drawn.
  using Draw = std::function<data::Images(const Matrix& latents, std::span<const int> classes)>;
  using Name = std::function<std::vector<int>(data::ImageView images)>;
  Generator(Draw draw, Name name, Index latent_size, data::ImageShape shape,
            std::vector<int> classes);

  [[nodiscard]] data::Images generate(const Matrix& latents, std::span<const int> classes) const;
  /// Likewise, with the class that each is meant to show: the one that was asked for, where the
  /// network takes one.
  [[nodiscard]] data::ImageSet generate_set(const Matrix& latents,
                                            std::span<const int> classes) const;
  /// Plain samples, of each class in turn.
  [[nodiscard]] data::ImageSet sample(std::size_t count, data::Random& random) const;

  /// With the values that choose the aim.
  [[nodiscard]] Index latent_size() const { return latent_size_; }
  [[nodiscard]] const Aims& aims() const { return aims_; }
  [[nodiscard]] const std::vector<int>& classes() const { return classes_; }
  /// These two are not for a user's own network.
  [[nodiscard]] const std::string& onnx() const { return onnx_; }
  [[nodiscard]] const oracle::Session& session() const { return *session_; }

 private:
  std::string onnx_;
  data::ImageShape shape_;
  std::vector<int> classes_;
  Aims aims_;
  std::shared_ptr<const oracle::Session> session_;
  Index latent_size_;
  Draw draw_;
  Name name_;
};

/// One picture of `count` samples, a class to a row where they fill whole rows.
data::Images sample_grid(const Generator& generator, std::size_t count, data::Random random);

}  // namespace faultline::gan
