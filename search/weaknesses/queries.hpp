#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "oracle/models/classifier.hpp"
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

class TensorEdits;

/// Makes the images of trials, and runs the models on them. Several threads may call it.
class Queries {
 public:
  /// For each model, and then for each trial.
  using Answers = std::vector<std::vector<oracle::Answer>>;

  /// Keeps references to the models and the images, which are brought to `shape`.
  Queries(std::vector<const oracle::Classifier*> models, const data::ImageSet& real,
          data::ImageShape shape, bool edits_on_device);

  /// To the very pixels that a replay makes.
  [[nodiscard]] Answers exact(std::span<Trial* const> trials) const;
  /// With `edits_on_device`, and models that all take them there, the edited images never leave the
  /// device. A batch that does not fit its memory is halved.
  [[nodiscard]] Answers quick(std::span<Trial* const> trials) const;

 private:
  struct Batch {
    data::Images sources;
    std::vector<data::Edits> edits;
    std::vector<int> labels;
  };

  [[nodiscard]] Batch batch_of(std::span<Trial* const> trials) const;
  [[nodiscard]] data::ImageView source(std::size_t row) const;

  std::vector<const oracle::Classifier*> models_;
  const data::ImageSet& real_;
  data::ImageShape shape_;
  /// An image is edited many times, and scaled only on its first use.
  mutable std::vector<data::Images> scaled_;
  mutable std::vector<std::once_flag> is_scaled_;
  std::vector<oracle::TensorAnswers> on_device_;
  std::shared_ptr<const TensorEdits> tensor_edits_;  ///< Null where all edits are the CPU's.
};

}  // namespace faultline::search
