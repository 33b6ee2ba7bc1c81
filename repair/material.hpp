#pragma once

#include <memory>
#include <set>
#include <vector>

#include "data/edit_ranges.hpp"
#include "gan/camera.hpp"
#include "oracle/models/inputs.hpp"
#include "oracle/repair/repair.hpp"
#include "repair/finding_pool.hpp"
#include "search/weaknesses/stored_images.hpp"

namespace faultline::repair {

/// A weakness of a run, with the held-out images that confirmed it.
struct KnownWeakness {
  std::shared_ptr<const RunResult> run;
  std::size_t place = 0;
  search::StoredImages images;
  std::vector<data::Edits> edits;  ///< Those that the images were given.
  int width = 0;                   ///< Of the images that they were made for.
  std::optional<data::Framing> framing;

  [[nodiscard]] const Weakness& stated() const { return run->weaknesses[place]; }
  /// All but its sentence.
  [[nodiscard]] RemeasuredWeakness measured_on(const oracle::Classifier& model) const;
};

/// What runs and labelled sets give to learn from. Nothing in it is made from the measuring split,
/// or from an image that confirmed a weakness.
class Material {
 public:
  explicit Material(oracle::Inputs given) : inputs(std::move(given)) {}
  Material(const Material&) = delete;
  Material& operator=(const Material&) = delete;

  /// It is filled in this order. `name` is the run's.
  void add_weaknesses(const RunResult& run, const std::vector<data::WeaknessImages>& stored,
                      const std::string& name, Monitor& monitor);
  /// Reads a sample of listed photographs into memory.
  void hold_photos(Monitor& monitor);
  /// Of findings that were made from the measuring split, and so cannot be trained on themselves.
  void add_edits_of(const data::ReviewedFindings& found);
  void set_confirming_images_aside();
  /// Throws when all its images measure the result.
  void add_set(data::ImageSet set, const Path& path, Monitor& monitor);

  /// Drops the weaknesses that this model is shown not to have.
  void keep_weaknesses_of(const oracle::Classifier& model);

  [[nodiscard]] bool can_draw() const {
    return camera || !weaknesses.empty() || !loose_edits_.empty();
  }
  /// Fresh images through the camera and under the weaknesses' edits, made from these `real` ones.
  /// Most are of other classes than the weakness's, or a model would learn that the edit means that
  /// class.
  [[nodiscard]] FindingPool draw(const data::ImageSet& real, std::size_t count,
                                 Random random) const;
  /// How many to draw, beside so many real images.
  [[nodiscard]] std::size_t usual_draws(std::size_t real) const;

  /// Those that are not, or are not made from, an image that confirmed a weakness.
  [[nodiscard]] data::ImageSet without_confirming(const data::ImageSet& real) const;
  [[nodiscard]] FindingPool without_confirming(const FindingPool& pool) const;

  /// Moves the images to measure on out of `training`, where the data has no split for that.
  /// Copies of them are dropped from the sets.
  data::ImageSet take_measuring(const Random& random);

  /// With all the photographs, where `inputs` holds only a sample of each split.
  [[nodiscard]] oracle::Inputs& whole() { return listed_ ? *listed_ : inputs; }
  [[nodiscard]] const oracle::Inputs& whole() const { return listed_ ? *listed_ : inputs; }

  oracle::Inputs inputs;    ///< Its images are in memory.
  data::ImageSet training;  ///< The real images that may be trained on.
  std::vector<KnownWeakness> weaknesses;
  FindingPool findings;
  data::ImageSet added;                      ///< The sets.
  std::optional<gan::TrainedCamera> camera;  ///< Only one that explains its field.

 private:
  [[nodiscard]] bool confirms(const data::ImageSet& real, std::size_t row) const;

  struct LooseEdit {
    int label = 0;
    data::Edits edits;
  };
  std::optional<oracle::Inputs> listed_;
  /// Those of findings that were made from the measuring split.
  std::vector<LooseEdit> loose_edits_;
  std::set<std::pair<bool, std::uint32_t>> confirming_;  ///< Checksums: by file, or by pixels.
  data::ImageSet set_aside_;
};

/// So many images, each drawn anew, so some may repeat.
data::ImageSet picks_of(const data::ImageSet& set, std::size_t count, Random random);
/// Each image under one or two of the edits.
data::ImageSet randomly_edited(const data::ImageSet& set, const data::EditRanges& ranges,
                               Random random);

/// The real images, `more`, and as many again under any edit. Training on one weakness alone makes
/// a model forget how to bear other edits.
oracle::TrainingSets with_edited(oracle::TrainingSets real, const data::ImageSet& more,
                                 const data::EditRanges& ranges, const Random& random);

}  // namespace faultline::repair
