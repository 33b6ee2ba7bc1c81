#pragma once

#include <string>
#include <vector>

#include "data/edits.hpp"

namespace faultline::data {

/// One side of an edit, and how far it may go.
struct EditRange {
  Edit edit = Edit::rotate;
  float limit = 0;  ///< In the edit's unit, and negative for the side "-".
  std::string own;  ///< The name of an edit of the user's own, which stands in place of `edit`.

  [[nodiscard]] std::string side() const { return limit < 0 ? "-" : "+"; }
  [[nodiscard]] std::string name() const {
    return own.empty() ? std::string(definition_of(edit).name) : own;
  }
  [[nodiscard]] std::string unit() const {
    return own.empty() ? std::string(definition_of(edit).unit) : "%";
  }
  /// Such as "low in contrast".
  [[nodiscard]] std::string words() const;
  /// How far these edits go to this side: 1 at the limit, and 0 on the other side.
  [[nodiscard]] float share_in(const Edits& edits) const;
  void set_share(float share, Edits& edits) const;
};
using EditRanges = std::vector<EditRange>;

/// The ranges within which a person still sees the same thing in an image of this shape. The user's
/// own edits follow, up to 100%.
EditRanges usual_ranges(ImageShape shape);

/// Whether every strength is one that a range could allow.
bool is_possible(const Edits& edits);

/// What "rotate" (both sides), "rotate+" or "rotate-" names, with limits of 1 or -1. Empty for any
/// other word.
EditRanges sides_named(std::string_view word);

/// What stands for a GAN's edits, wherever an edit is named.
inline constexpr const char* kLearnedEdit = "learned";
/// Whether such a list allows them. One that narrows the named edits must name them, since they
/// would not keep to its limits.
bool allows_learned_edits(const std::string& list);

/// The `usual` ranges that a list such as "all,rotate=0" or "blur,contrast-=30" chooses, with its
/// limits. Throws when it is no such list.
EditRanges chosen_ranges(const EditRanges& usual, const std::string& list);

}  // namespace faultline::data
