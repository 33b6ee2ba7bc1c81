#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "data/formats/stream.hpp"

namespace faultline {

/// Confusions that the user accepts. Both models' are left out, so that the comparison stays even.
struct Waivers {
  /// A label and an answer, either of which may be `kAnyClass`.
  using Confusion = std::pair<int, int>;

  /// The narrowest that covers this answer.
  [[nodiscard]] std::optional<Confusion> covering(int label, int answer) const;

  std::map<Confusion, std::string> names;  ///< Such as "cat as dog".
};

/// Throws when they would leave nothing to check.
Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names);

}  // namespace faultline
