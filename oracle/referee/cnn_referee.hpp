#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "data/formats/hdf5.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/models/classifier.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/referee/referee.hpp"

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

/// The mean difference between neighbouring pixels, down plus across, with pixels in [0, 1].
float roughness(data::ImageView image);

/// The referee of a generator file, for small images.
///
/// It has two networks. The generator and the search may optimise against the small proxy
/// classifier. Nothing optimises against the `judge`, which gives the label, so its blind spots are
/// not sought.
class CnnReferee final : public Referee {
 public:
  /// Averages of similar real images, so that the referee holds none of the images themselves.
  struct RealClass {
    Matrix features;
    Matrix embeddings;
  };

  CnnReferee(RefereeNetwork judge, RefereeNetwork proxy, PixelDistance pixel_distance)
      : judge(std::move(judge)),
        proxy(std::move(proxy)),
        pixel_distance(std::move(pixel_distance)) {}

  [[nodiscard]] data::ImageShape shape() const override;
  [[nodiscard]] std::vector<Verdict> assess(data::ImageView images,
                                            Depth depth = Depth::whole) const override;
  /// The judge's.
  [[nodiscard]] Matrix features(data::ImageView images) const override;
  [[nodiscard]] Fingerprints fingerprints(data::ImageView images) const override;
  [[nodiscard]] Fingerprints shifted_fingerprints(data::ImageView image) const override {
    return pixel_distance.shifted_crops(image);
  }
  [[nodiscard]] float duplicate_radius() const override { return pixel_distance.radius(); }
  [[nodiscard]] std::optional<Scores> score(const data::ImageSet& findings,
                                            const data::ImageSource& measuring,
                                            const data::ImageSource& training) const override;

  /// The log-odds that the proxy classifier, or else the labeller, must give a label.
  [[nodiscard]] float least_margin() const {
    return std::max(0.0F, strictness + (labeller ? 0 : calibration.proxy_margin));
  }
  /// `KnnDistance::pixels` of images that are taken to be of one class.
  [[nodiscard]] Vector pixel_knn_distance(const Matrix& crops, const Matrix& embeddings,
                                          int label) const;

  static CnnReferee load(const data::Hdf5Reader& file, data::ImageShape shape, int class_count);
  void save(data::Hdf5Writer& file) const;

  RefereeNetwork judge;
  RefereeNetwork proxy;
  PixelDistance pixel_distance;
  std::vector<RealClass> real;
};

}  // namespace faultline::oracle
