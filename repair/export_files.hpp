#pragma once

#include <vector>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "data/results/review.hpp"

namespace faultline::repair {

/// The array of an exported NPZ, or the file in an exported folder, which says that its images are
/// made from those that measured a run.
inline constexpr const char* kHeldOutMark = "held_out";

/// What is to be written.
struct Export {
  data::ReviewedFindings run;
  bool unvetted = false;
  bool is_held_out = false;  ///< Made from the images that measured the run.
  std::vector<std::size_t> rows;
  Matrix measures;  ///< For each of the rows. No columns without a model.
};

void write_npz(const Export& chosen, const Path& path);
/// Folders are named by padded numbers, so that loaders that sort them get the classes' own order.
void write_pictures(const Export& chosen, const Path& folder);

/// As findings of no model, made from real images.
data::Findings as_findings(data::ImageSet set, const std::vector<std::string>& class_names,
                           const data::Edits& edits);

}  // namespace faultline::repair
