#pragma once

#include <array>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "search/weaknesses/trials.hpp"

namespace faultline::search {

/// A rule that is worth a measurement of its own, with what is expected of that.
struct Lead {
  Rule rule;
  double drop = 0;
  double other_accuracy = 1;
  double score = 0;  ///< How surely the drop is above the least that counts.
};

/// Every rule, of one class or of all, that some trials fit.
class RuleMiner {
 public:
  /// Keeps a reference to the setup.
  explicit RuleMiner(const WeaknessSetup& setup) : setup_(setup) {}

  void add(std::span<const Trial> trials);
  [[nodiscard]] const std::vector<Trial>& trials() const { return trials_; }

  /// Up to `count` rules whose trials have a positive sum of `loss`, the likeliest first. Those of
  /// a lone edit follow them.
  [[nodiscard]] std::vector<Lead> leads(Comparison comparison,
                                        const std::function<double(const Trial&)>& loss,
                                        std::size_t count) const;

 private:
  /// A rule in a form that is quick to count by. Each part is -1 for none.
  struct Key {
    [[nodiscard]] Rule rule() const;
    auto operator<=>(const Key&) const = default;

    int label = -1;
    ColumnCondition column{-1, -1};
    std::array<int, 3> ranges{-1, -1, -1};
  };

  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  [[nodiscard]] std::vector<Key> keys_of(const Trial& trial) const;

  const WeaknessSetup& setup_;
  std::vector<Trial> trials_;
  std::unordered_map<Key, int, KeyHash> places_;  ///< In the next.
  std::vector<Key> keys_;
  std::vector<std::vector<int>> fitted_;  ///< For each trial, the places of the keys that it fits.
};

}  // namespace faultline::search
