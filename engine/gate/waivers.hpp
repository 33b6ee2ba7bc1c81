#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/dataset.hpp"
#include "data/edit_ranges.hpp"
#include "data/formats/stream.hpp"
#include "search/weaknesses/rule.hpp"

namespace faultline {

/// Mistakes that the user accepts. Both models' are left out, so that the comparison stays even.
struct Waivers {
  /// A label and an answer, either of which may be `kAnyClass`.
  using Confusion = std::pair<int, int>;

  /// A confusion that is accepted only where all its conditions hold, at any strength.
  struct Conditional {
    Confusion confusion;
    std::vector<data::EditRanges> edits;  ///< Each holds when either of its sides does.
    std::vector<search::ColumnCondition> columns;
    std::string name;
  };

  /// The narrowest without conditions that covers this answer.
  [[nodiscard]] std::optional<Confusion> covering(int label, int answer) const;
  /// The name of any that covers this answer to an edit of a real image.
  [[nodiscard]] const std::string* covering(const data::ImageSet& real, std::size_t row,
                                            const data::Edits& edits, int answer) const;

  std::map<Confusion, std::string> names;  ///< Such as "cat as dog".
  std::vector<Conditional> conditional;
};

/// Throws when they would leave nothing to check.
Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names,
                     const std::vector<data::Column>& columns = {});

}  // namespace faultline
