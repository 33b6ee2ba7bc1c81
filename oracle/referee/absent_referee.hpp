#pragma once

#include "oracle/referee/referee.hpp"

namespace faultline::oracle {

/// Stands where there was no time to make a referee. It accepts no image.
class AbsentReferee final : public Referee {
 public:
  explicit AbsentReferee(data::ImageShape shape) : shape_(shape) {}

  [[nodiscard]] data::ImageShape shape() const override { return shape_; }
  [[nodiscard]] std::vector<Verdict> assess(data::ImageView images,
                                            Depth /*depth*/) const override {
    return std::vector<Verdict>(images.count());
  }
  [[nodiscard]] Matrix features(data::ImageView images) const override {
    return Matrix::Zero(static_cast<Index>(images.count()), 1);
  }
  [[nodiscard]] Fingerprints fingerprints(data::ImageView images) const override {
    return {.embeddings = features(images)};
  }
  [[nodiscard]] float duplicate_radius() const override { return 1; }
  [[nodiscard]] std::optional<Scores> score(const data::ImageSet& /*findings*/,
                                            const data::ImageSource& /*measuring*/,
                                            const data::ImageSource& /*training*/) const override {
    return {};
  }

 private:
  data::ImageShape shape_;
};

}  // namespace faultline::oracle
