#pragma once

#include <string>
#include <vector>

#include "data/edit_ranges.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/options.hpp"
#include "ranking/ranking.hpp"

namespace faultline {

/// What `--set` and `--expect` say. The constructor checks them, and reads no image.
class Conditions {
 public:
  explicit Conditions(const SelectOptions& options);

  [[nodiscard]] std::vector<ranking::TestSet> given_sets(const Inputs& inputs, Job& job) const;
  [[nodiscard]] data::EditRanges ranges(data::ImageShape shape, bool is_for_field) const;
  [[nodiscard]] bool is_expected(const std::string& set, bool has_camera) const;

 private:
  const SelectOptions& options_;
  std::vector<std::pair<std::string, Path>> sets_;
  std::vector<std::string> expected_sets_;
  std::vector<std::string> expected_edits_;
};

}  // namespace faultline
