#pragma once

#include <vector>

#include "data/results/results.hpp"
#include "data/results/weakness_images.hpp"
#include "search/measurement.hpp"

namespace faultline::search {

/// The held-out images of a run's weakness or loss, as far as some data still holds their sources.
/// They are measured by the runner and the waivers that the run had.
class StoredImages {
 public:
  StoredImages(const data::WeaknessImages& stored, const data::Dataset& dataset);

  [[nodiscard]] std::size_t count() const { return queries_.size(); }
  [[nodiscard]] const std::vector<int>& labels() const { return sources_.labels(); }
  /// With their edits.
  [[nodiscard]] data::ImageSet pixels() const;
  [[nodiscard]] std::vector<oracle::Answer> answers_of(const oracle::Classifier& model) const;

  /// The weakness at this `place` of the run, from 0, with `model` in place of the weaker one.
  /// There must be some images. Neither this nor the next has a text.
  [[nodiscard]] RemeasuredWeakness weakness(const RunResult& run, std::size_t place,
                                            const oracle::Classifier& model) const;
  /// Likewise for a gate's real loss, by the gate's own rule.
  [[nodiscard]] RemeasuredWeakness loss(const RunResult& run, std::size_t place,
                                        const oracle::Classifier& model, Monitor& monitor) const;

 private:
  /// Fills the lists below.
  data::ImageSource find_sources(const data::WeaknessImages& stored, const data::Dataset& dataset);

  std::vector<data::Column> columns_;
  std::vector<Query> queries_;
  std::vector<bool> other_right_;
  std::vector<int> pictures_;  ///< The same for several edits of one.
  data::ImageSource sources_;
};

}  // namespace faultline::search
