#pragma once

#include <memory>

#include "data/edit_ranges.hpp"
#include "search/evaluator.hpp"

namespace faultline::search {

struct EditSetup {
  const data::ImageSet& sources;
  data::EditRanges ranges;
  Random random;
  std::optional<int> population;
  std::optional<Index> wrong_model;  ///< Seek only this one's faults.
  /// Whether a real image that fails as it is may be a finding, and so be stored.
  bool offers_unedited = false;
};

/// For one real image after another, NSGA-II seeks the mildest named edits that fail. Only those go
/// to the referee.
std::unique_ptr<Method> make_edit_search(EditSetup setup);

}  // namespace faultline::search
