#include "engine/field/pictures.hpp"

#include <fmt/format.h>

#include "core/format.hpp"
#include "engine/inputs/inputs.hpp"

namespace faultline {

FieldPictures::FieldPictures(const Path& path, const DataOptions& options, Job& job)
    : dataset_(list_unlabelled(path, options, job)) {
  pictures_->images.shape = dataset_.shape();
  for (auto& [split, part] : dataset_.splits) {
    pictures_->images.append(std::exchange(part.images, {part.images.shape}));
    pictures_->files.insert(pictures_->files.end(), part.files.begin(), part.files.end());
  }
  pictures_->labels.resize(pictures_->count());
  job.say(
      fmt::format("Found {} from the field.", counted(std::ssize(pictures_->labels), "picture")));
}

}  // namespace faultline
