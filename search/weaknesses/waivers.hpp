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
#include "search/weaknesses/trial.hpp"

namespace faultline::search {

/// Mistakes that the user accepts. Both models' are left out, so that the comparison stays even.
struct Waivers {
  /// A label and an answer, either of which may be `data::kAnyClass`.
  using Confusion = std::pair<int, int>;

  using Row = std::array<std::string, 3>;  ///< Its label, answer and conditions.

  /// A confusion that is accepted only where all its conditions hold, at any strength.
  struct Conditional {
    Confusion confusion;
    std::vector<data::EditRanges>
        edits;  ///< Each holds by either side; without any, it is `learned`.
    std::vector<ColumnCondition> columns;
    std::string name;
  };

  /// `place` is for messages.
  void add(const Row& row, const std::vector<std::string>& class_names,
           const std::vector<data::Column>& columns, const std::string& place);

  /// The narrowest without conditions that covers this answer.
  [[nodiscard]] std::optional<Confusion> covering(int label, int answer) const;
  /// The name of any that covers this answer to an edit of a real image.
  [[nodiscard]] const std::string* covering(const data::ImageSet& real, std::size_t row,
                                            const data::Edits& edits, int answer) const;

  std::map<Confusion, std::string> names;  ///< Such as "cat as dog".
  std::vector<Conditional> conditional;
  std::vector<Row> rows;  ///< As they were written, to be stored with a gate.
};

/// Throws when they would leave nothing to check of the data's measuring split.
Waivers read_waivers(std::unique_ptr<data::Stream> stream, const data::Dataset& dataset);

/// Applies waivers in a search of a reference and a candidate, and counts what they cover.
class WaivedMistakes {
 public:
  /// Keeps references to both.
  WaivedMistakes(const Waivers& waivers, const data::ImageSet& real);

  /// A learned edit may imitate a named one. So its mistake is waived too, if the named edits so
  /// far have shown that the candidate makes this very mistake because of a waived edit.
  bool is_waived(const Trial& trial, int answer);

  std::map<std::string, int> counts;  ///< By each waiver's name.

 private:
  /// One confusion under named edits.
  struct Causes {
    int waived = 0;  ///< The candidate's, as is the next.
    int unwaived = 0;
    int of_reference = 0;
    data::Edits example;
  };

  const Waivers& waivers_;
  const data::ImageSet& real_;
  std::map<Waivers::Confusion, Causes> causes_;
};

}  // namespace faultline::search
