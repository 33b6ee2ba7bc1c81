#include "gan/upgrade.hpp"

#include "data/formats/hdf5.hpp"
#include "data/image_source.hpp"

namespace faultline::gan {
namespace {

constexpr std::size_t kCalibrationImages = 3000;

/// As a training with the default seed splits them.
data::HeldOutSplit split_of(const GeneratorFile& file, const data::Dataset& dataset) {
  const data::ImageSource all(dataset.training(), dataset, {file.shape});
  return data::hold_out(all.select(all.readable(data::all_rows(all.count()))), file.class_count(),
                        Random(0).fork("held out"));
}

data::ImageSet calibration_images(const GeneratorFile& file, const data::Dataset& dataset) {
  return data::ImageSource(dataset.measuring(), dataset, {file.shape}).some(kCalibrationImages);
}

}  // namespace

bool holds_training_images(const Path& path) {
  return !data::Hdf5Reader(path).attribute("referee", "averaged");
}

void upgrade(GeneratorFile& file, const Path& path, const data::Dataset& dataset) {
  oracle::CnnReferee& referee = file.referee;
  const data::Hdf5Reader stored(path);
  if (!stored.attribute("referee", "guide_margin") ||
      !stored.attribute("referee", "most_roughness"))
    oracle::set_margin_and_roughness(referee, calibration_images(file, dataset));
  if (!holds_training_images(path)) return;

  data::HeldOutSplit images = split_of(file, dataset);
  // Other data gives another count, and then nothing says that the referee saw any of it.
  if (100 * std::abs(std::ssize(images.held_out.labels) - referee.calibration.images) <=
      referee.calibration.images)
    referee.seen = data::checksums_of(images.train.images);
  if (dataset.has_unseen_split()) images.held_out = calibration_images(file, dataset);
  oracle::average_real_images(referee, images);
}

}  // namespace faultline::gan
