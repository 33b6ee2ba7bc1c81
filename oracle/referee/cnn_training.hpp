#pragma once

#include "core/monitor.hpp"
#include "data/journal.hpp"
#include "data/sets.hpp"
#include "oracle/referee/cnn_referee.hpp"

namespace faultline::oracle {

struct RefereeOptions {
  Budget budget;  ///< For both networks together.
  bool reduced_precision = false;
  int judge_width = 32;  ///< Channels of its first layers.
  data::Journal journal;
};

CnnReferee train_referee(const data::HeldOutSplit& images, int class_count,
                         const RefereeOptions& options, const Random& random, Monitor& monitor);

/// The judge alone, whose features can stand in for a pretrained backbone's.
RefereeNetwork train_judge(const data::ImageSet& images, int class_count,
                           const RefereeOptions& options, const Random& random, Monitor& monitor);

void set_margin_and_roughness(CnnReferee& referee, const data::ImageSet& held_out);

/// Gives it new averages of the `train` images, and sets the distances that depend on them.
void average_real_images(CnnReferee& referee, const data::HeldOutSplit& images);

/// Updates the calibration's results, and not its thresholds.
void measure_acceptance(CnnReferee& referee, const data::ImageSet& held_out);

/// Lets another classifier give the labels, with a threshold that is set on `real` images.
void adopt_labeller(CnnReferee& referee, std::shared_ptr<const Classifier> labeller,
                    const data::ImageSet& real);

}  // namespace faultline::oracle
