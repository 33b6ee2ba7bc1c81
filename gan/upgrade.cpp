#include "gan/upgrade.hpp"

#include "data/transforms.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kCalibrationImages = 3000;

/// As a training with the default seed splits them.
data::HeldOutSplit split_of(const GeneratorFile& file, const data::Dataset& dataset) {
  const data::ImageSet& all = dataset.training();
  return data::hold_out({data::converted(all.images, file.shape), all.labels}, file.class_count(),
                        Random(0).fork("held out"));
}

data::ImageSet calibration_images(const GeneratorFile& file, const data::Dataset& dataset) {
  data::ImageSet some = data::sample_of(dataset.measuring(), kCalibrationImages, Random(0));
  some.images = data::converted(some.images, file.shape);
  return some;
}

}  // namespace

void complete(GeneratorFile& file, const data::Dataset& dataset) {
  oracle::CnnReferee& referee = file.referee;
  if (referee.calibration.lacks_thresholds)
    oracle::set_missing_thresholds(referee, calibration_images(file, dataset));
  if (!referee.holds_images) return;
  // Other data gives another count, and then nothing says that the referee saw any of it.
  const data::HeldOutSplit images = split_of(file, dataset);
  if (100 * std::abs(std::ssize(images.held_out.labels) - referee.calibration.images) <=
      referee.calibration.images)
    referee.seen = data::checksums_of(images.train.images);
}

void forget_images(GeneratorFile& file, const data::Dataset& dataset) {
  if (!file.referee.holds_images) return;
  data::HeldOutSplit images = split_of(file, dataset);
  if (dataset.has_unseen_split()) images.held_out = calibration_images(file, dataset);
  oracle::forget_images(file.referee, images);
}

}  // namespace faultline::gan
