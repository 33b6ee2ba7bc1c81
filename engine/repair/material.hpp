#pragma once

#include <memory>
#include <set>
#include <vector>

#include "data/edit_ranges.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/runs/finding_pool.hpp"
#include "engine/weaknesses/remeasure.hpp"

namespace faultline {

/// A weakness of a run, with the held-out images that confirmed it.
struct KnownWeakness {
  std::shared_ptr<const RunResult> run;
  std::size_t place = 0;
  search::StoredImages images;
  std::vector<data::Edits> edits;  ///< Those that the images were given.
  int width = 0;                   ///< Of the images that they were made for.
  std::optional<data::Framing> framing;

  [[nodiscard]] const Weakness& stated() const { return run->weaknesses[place]; }
  [[nodiscard]] RemeasuredWeakness measured_on(const oracle::Classifier& model) const;
};

/// What runs and labelled sets give to learn from. Nothing in it is made from the measuring split,
/// or from an image that confirmed a weakness.
class Material {
 public:
  /// Loads the data and the models too. With `unvetted`, the failures that a run kept count.
  Material(const std::vector<Path>& runs_and_sets, const DataOptions& data,
           const std::vector<oracle::Card>& cards, bool unvetted, Job& job);

  /// Drops the weaknesses that this model is shown not to have.
  void keep_weaknesses_of(const oracle::Classifier& model);

  [[nodiscard]] bool can_draw() const { return !weaknesses.empty() || !loose_edits_.empty(); }
  /// Fresh images under the weaknesses' edits, made from these `real` ones. Most are of other
  /// classes than the weakness's, or a model would learn that the edit means that class.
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
  [[nodiscard]] Inputs& whole() { return listed_ ? *listed_ : inputs; }
  [[nodiscard]] const Inputs& whole() const { return listed_ ? *listed_ : inputs; }

  Inputs inputs;  ///< Its images are in memory.
  std::vector<RunFolder> runs;
  data::ImageSet training;  ///< The real images that may be trained on.
  std::vector<KnownWeakness> weaknesses;
  FindingPool findings;
  data::ImageSet added;  ///< The sets.

 private:
  void hold_photos(Job& job);
  void add_weaknesses(const RunFolder& run, Job& job);
  void add_findings(const RunFolder& run, bool unvetted, Job& job);
  void add_set(const Path& path, const DataOptions& options, Job& job);
  void set_confirming_images_aside();
  [[nodiscard]] bool confirms(const data::ImageSet& real, std::size_t row) const;

  struct LooseEdit {
    int label = 0;
    data::Edits edits;
  };
  std::optional<Inputs> listed_;
  /// Those of findings that were made from the measuring split.
  std::vector<LooseEdit> loose_edits_;
  std::set<std::pair<bool, std::uint32_t>> confirming_;  ///< Checksums: by file, or by pixels.
  data::ImageSet set_aside_;
};

/// The array of an exported NPZ, or the file in an exported folder, which says that its images are
/// made from those that measured a run.
inline constexpr const char* kHeldOutMark = "held_out";

/// So many images, each drawn anew, so some may repeat.
data::ImageSet picks_of(const data::ImageSet& set, std::size_t count, Random random);
/// Each image under one or two of the edits.
data::ImageSet randomly_edited(const data::ImageSet& set, const data::EditRanges& ranges,
                               Random random);

}  // namespace faultline
