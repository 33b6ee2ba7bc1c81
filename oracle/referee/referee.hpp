#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/matrix.hpp"
#include "data/image_source.hpp"
#include "data/results/figures.hpp"
#include "oracle/models/classifier.hpp"

namespace faultline::oracle {

/// How far an image is from the real images of a class.
struct KnnDistance {
  float features = 0;  ///< To the third nearest, in the judge's features.
  float pixels = 0;    ///< To the nearest embedding, in pixels, shifts aside.
};

struct Verdict {
  int label = 0;
  float confidence = 0;
  KnnDistance knn_distance;
  bool realistic = false;  ///< As close to real images as held-out real images are.
  bool sure = false;       ///< It is confident of the label.

  [[nodiscard]] bool accepted() const { return realistic && sure; }
};

/// The thresholds, and how the referee did on real images that it did not train on.
struct Calibration {
  float confidence = 0;
  KnnDistance max_distance;
  double accuracy = 0;
  double accepted = 0;
  double accepted_accuracy = 0;
  int images = 0;
  float proxy_margin = 0;  ///< The log-odds that the proxy classifier must give the label.
  /// The networks are taught to see through noise, so only this keeps noisy images out.
  float most_roughness = INFINITY;

  /// Sets the results, and no threshold.
  void measure(std::span<const Verdict> verdicts, std::span<const int> labels);
};

/// What near duplicates are told by, a row each. Two images are near duplicates when their
/// embeddings are within the referee's radius, and their crops too, where it has any.
struct Fingerprints {
  Matrix crops;
  Matrix embeddings;
};

/// Labels images independently of the tested models, and abstains when unsure. Any number of
/// threads may use one. It takes images of its `shape`.
class Referee {
 public:
  enum class Depth : std::uint8_t {
    whole,
    /// It may stop at the first test that refuses an image, so only `realistic` is settled for one
    /// that is not accepted.
    until_refused
  };

  virtual ~Referee() = default;

  [[nodiscard]] virtual data::ImageShape shape() const = 0;
  [[nodiscard]] virtual std::vector<Verdict> assess(data::ImageView images, Depth depth) const = 0;
  /// In which images that look alike are near each other. They may be of any size.
  [[nodiscard]] virtual Matrix features(data::ImageView images) const = 0;

  /// A row for each image.
  [[nodiscard]] virtual Fingerprints fingerprints(data::ImageView images) const = 0;
  /// Of one image: its own row, and then one for each shift that leaves it a near duplicate.
  [[nodiscard]] virtual Fingerprints shifted_fingerprints(data::ImageView image) const {
    return fingerprints(image);
  }
  [[nodiscard]] virtual float duplicate_radius() const = 0;

  /// How realistic and varied some findings are. Nothing when they are too few.
  [[nodiscard]] virtual std::optional<Scores> score(const data::ImageSet& findings,
                                                    const data::ImageSource& measuring,
                                                    const data::ImageSource& training) const = 0;
  [[nodiscard]] virtual RefereeInfo info() const;

  /// The rows of the images that it accepts with their own label.
  [[nodiscard]] data::Rows confirmed_rows(const data::ImageSet& set) const;
  /// Those of the `rows` that it did not learn from. Its thresholds hold only for them.
  [[nodiscard]] data::Rows unseen_rows(const data::ImageSource& real, data::Rows rows) const;
  /// Of those among the `rows` that it did not learn from, the share that it confirms. A referee
  /// errs where the models do, so it sees only some of their mistakes.
  [[nodiscard]] std::optional<Share> share_confirmed(const data::ImageSource& real,
                                                     const data::Rows& rows) const;

  Calibration calibration;
  /// Each step multiplies the odds that a label needs by e. It is not stored.
  float strictness = 0;
  /// A user's classifier, which then gives the label alone. It is not stored.
  std::shared_ptr<const Classifier> labeller;
  std::vector<std::uint32_t> seen;  ///< Sorted checksums of the images that it learnt from.
};

}  // namespace faultline::oracle
