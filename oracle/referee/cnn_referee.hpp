#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/formats/hdf5.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/referee/pixel_distance.hpp"

namespace faultline::oracle {

/// One of our own networks from pixels to "logits" and "features", kept as ONNX.
class RefereeNetwork {
 public:
  struct View {
    Matrix log_probabilities;
    Matrix features;
  };

  RefereeNetwork(std::string onnx, const std::string& name);
  [[nodiscard]] View look(data::ImageView images) const;
  [[nodiscard]] const std::string& onnx() const { return onnx_; }
  [[nodiscard]] const Session& session() const { return *session_; }

 private:
  std::string onnx_;
  std::shared_ptr<const Session> session_;
};

/// How far an image is from the real images of a class.
struct KnnDistance {
  float features = 0;  ///< To the third nearest, in the judge's features.
  float pixels = 0;    ///< To the nearest embedding, in pixels, shifts aside.
};

/// The mean difference between neighbouring pixels, down plus across, with pixels in [0, 1].
float roughness(data::ImageView image);

struct Verdict {
  int label = 0;
  float confidence = 0;
  KnnDistance knn_distance;
  bool realistic = false;  ///< As close to real images as held-out real images are.
  bool sure = false;       ///< Both networks are confident of the label.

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
  bool lacks_thresholds = false;  ///< An early file may lack the last two.

  /// Sets the results, and no threshold.
  void measure(std::span<const Verdict> verdicts, std::span<const int> labels);
};

/// Labels images independently of the tested models, and abstains when unsure.
///
/// It has two networks. The generator and the search may optimise against the small proxy
/// classifier. Nothing optimises against the `judge`, which gives the label, so its blind spots are
/// not sought.
struct CnnReferee {
  /// Averages of similar real images, so that the referee holds none of the images themselves.
  struct RealClass {
    Matrix features;
    Matrix embeddings;
  };

  RefereeNetwork judge;
  RefereeNetwork proxy;
  PixelDistance pixel_distance;
  std::vector<RealClass> real;
  Calibration calibration;
  /// Each step multiplies the odds that a label needs by e. It is not stored.
  float strictness = 0;
  /// A user's classifier, which then gives the label alone. It is not stored.
  std::shared_ptr<const Classifier> labeller;
  /// Sorted checksums of the images that it was trained on. Empty in an early file.
  std::vector<std::uint32_t> seen;
  bool holds_images = false;  ///< In an early file, each row of `real` is one image.

  enum class Depth : std::uint8_t {
    whole,
    /// No network is run on an image that is refused already, so only `realistic` is settled for
    /// one that is not.
    until_refused
  };
  /// Any number of threads may call it.
  [[nodiscard]] std::vector<Verdict> assess(data::ImageView images,
                                            Depth depth = Depth::whole) const;
  /// The judge's features of images of any size.
  [[nodiscard]] Matrix features(data::ImageView images) const;
  [[nodiscard]] data::ImageShape shape() const;
  /// The rows of the images that it accepts with their own label.
  [[nodiscard]] std::vector<std::size_t> confirmed_rows(const data::ImageSet& set) const;

  /// The rows of the images that it was not trained on. Its thresholds hold only for those.
  [[nodiscard]] std::vector<std::size_t> unseen_rows(data::ImageView images) const;

  /// The log-odds that the proxy classifier, or else the labeller, must give a label.
  [[nodiscard]] float least_margin() const {
    return std::max(0.0F, strictness + (labeller ? 0 : calibration.proxy_margin));
  }
  /// `KnnDistance::pixels` of images that are taken to be of one class.
  [[nodiscard]] Vector pixel_knn_distance(const Matrix& crops, const Matrix& embeddings,
                                          int label) const;

  static CnnReferee load(const data::Hdf5Reader& file, data::ImageShape shape, int class_count);
  void save(data::Hdf5Writer& file) const;
};

/// What a search needs of a referee of any kind. It keeps a reference to that referee.
struct FindingTests {
  static FindingTests of(const CnnReferee& referee);

  std::function<std::vector<Verdict>(data::ImageView, CnnReferee::Depth)> assess;
  /// One image, as near duplicates are compared.
  std::function<ShiftedCrops(data::ImageView)> shifted_crops;
  /// Only the first of those crops, of each of many images; and their embeddings.
  std::function<Matrix(data::ImageView)> crops;
  std::function<Matrix(data::ImageView)> embeddings;
  float radius = 0;
};

}  // namespace faultline::oracle
