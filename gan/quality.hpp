#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gan/generator.hpp"
#include "oracle/referee/cnn_training.hpp"

namespace faultline::gan {

/// How a set of images compares with held-out real ones, as the referee's judge sees them.
struct Fidelity {
  double label_kept = 0;  ///< The share that it gives the intended label.
  double precision = 0;   ///< The share that lies among the real images.
  double recall = 0;      ///< The share of the real images that lies among these.
};

struct ClassQuality {
  int label = 0;
  int training_images = 0;
  Fidelity samples;
  /// The pixel distance between neighbouring samples, over that between real images.
  double variety = 0;
};

struct Quality {
  Fidelity samples;
  Fidelity real;  ///< Of as many training images: what a perfect generator would score.
  std::vector<ClassQuality> classes;
  std::optional<double> frechet;  ///< Absent from some files.
  std::optional<double> real_frechet;
};

/// Compares a generator with one split of real images, at equal sample sizes.
class QualityMeter {
 public:
  QualityMeter(const oracle::CnnReferee& referee, const data::HeldOutSplit& images, Random random);

  [[nodiscard]] Quality quality(const Generator& generator) const;
  /// Of all the classes together. With few held-out images, it is the mean of several draws.
  [[nodiscard]] Fidelity fidelity(const Generator& generator) const;
  /// The quicker measures, for following a training.
  struct Check {
    double label_kept = 0;
    double frechet = 0;
  };
  [[nodiscard]] Check check(const Generator& generator) const;
  [[nodiscard]] double real_frechet() const { return real_frechet_; }

 private:
  [[nodiscard]] data::ImageSet samples_of(const Generator& generator, std::size_t draw = 0) const;

  const oracle::CnnReferee& referee_;
  const data::HeldOutSplit& images_;
  Random random_;
  Matrix held_out_features_;
  Fidelity real_;
  double real_frechet_ = 0;
};

/// A short training leaves samples more typical than real images. A wider prior gives variety back.
inline constexpr float kLeastSpread = 1.05F;
/// Of widths up to 1.35, the one with the best harmonic mean of precision and recall, among those
/// that cost at most 3% of the samples their label.
float best_spread(const std::function<Fidelity(float spread)>& measure);

/// True when it abstains on most real images, or is wrong on more than one in twenty of the rest.
bool is_weak(const oracle::Calibration& referee);

bool is_collapsed(const ClassQuality& entry);
/// With so few training images, too few are held out to tell a good generator from a bad one.
bool is_scarce(const ClassQuality& entry);
/// True when far fewer samples than real images lie among the held-out ones.
bool looks_unreal(const Quality& quality);

/// Plain sentences on collapse, on too little data and on a weak referee; none when all is well.
std::vector<std::string> quality_warnings(const Quality& quality,
                                          const oracle::Calibration& referee,
                                          const std::vector<std::string>& class_names);

}  // namespace faultline::gan
