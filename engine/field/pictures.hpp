#pragma once

#include <memory>

#include "data/image_source.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"

namespace faultline {

/// The pictures of `--field`. Files are only listed. Any labels or splits that they have are
/// ignored.
class FieldPictures {
 public:
  FieldPictures(const Path& path, const DataOptions& options, Job& job);

  /// They all have the label 0.
  [[nodiscard]] data::ImageSource source(const data::Framing& framing) const {
    return {pictures_, dataset_, framing};
  }
  [[nodiscard]] const data::ImageSet& listing() const { return *pictures_; }
  [[nodiscard]] const Path& path() const { return dataset_.path; }

 private:
  data::Dataset dataset_;
  std::shared_ptr<data::ImageSet> pictures_ = std::make_shared<data::ImageSet>();
};

}  // namespace faultline
