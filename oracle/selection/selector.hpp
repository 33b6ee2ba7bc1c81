#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "oracle/models/classifier.hpp"
#include "oracle/referee/backbone.hpp"
#include "oracle/selection/forest.hpp"

namespace faultline::oracle {

/// The rows on which the models' answers are not all the same.
std::vector<std::size_t> disputed_rows(const std::vector<Matrix>& answers);

/// Labelled images with each model's log-probabilities.
struct Answered {
  static Answered of(data::ImageSet set, const std::vector<const Classifier*>& models);

  /// Those on which the models disagree.
  [[nodiscard]] Answered disputed() const;
  void append(const Answered& more);

  data::ImageSet set;
  std::vector<Matrix> answers;
};

/// Says which of several models to trust for an image.
class Selector {
 public:
  enum class Features : std::uint8_t { image, outputs, both };
  static constexpr std::array<std::string_view, 3> kFeatureNames{"image", "outputs", "both"};
  /// What the forest learns: which model is right, as in DiffGAN; or the image's class, and then
  /// the model whose answer has the most votes is trusted.
  enum class Target : std::uint8_t { model, label };
  static constexpr std::array<std::string_view, 2> kTargetNames{"model", "class"};

  /// Of models with equal votes, the earliest in `preference` is trusted. With a `backbone`, an
  /// image is seen as its embedding.
  static Selector learn(const Answered& examples, Features features, Target target,
                        std::vector<int> preference, const Random& random,
                        std::shared_ptr<const Backbone> backbone = {});
  static Selector load(const data::Hdf5Reader& file, data::ImageShape shape, int models,
                       int classes, std::shared_ptr<const Backbone> backbone = {});
  void save(data::Hdf5Writer& file) const;

  /// For each image, the log-probabilities of the trusted model.
  [[nodiscard]] Matrix choose(data::ImageView images, const std::vector<Matrix>& answers) const;

  [[nodiscard]] const std::shared_ptr<const Backbone>& backbone() const { return backbone_; }

 private:
  [[nodiscard]] Matrix features_of(data::ImageView images,
                                   const std::vector<Matrix>& answers) const;

  Features features_ = Features::image;
  Target target_ = Target::model;
  std::vector<int> preference_;
  Forest forest_;
  std::shared_ptr<const Backbone> backbone_;
};

}  // namespace faultline::oracle
