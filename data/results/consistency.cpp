#include "data/results/consistency.hpp"

#include <algorithm>

namespace faultline {

bool is_consistent(const RunResult& run) {
  const auto is_model = [&](int model) { return model >= 0 && model < std::ssize(run.models); };
  const auto is_class = [&](int label) {
    return label >= 0 && label < std::ssize(run.data.class_names);
  };
  const WeaknessSearch search = run.weakness_search.value_or(WeaknessSearch());
  const auto is_sound = [&](const Weakness& weakness) {
    return is_model(weakness.model) && is_model(weakness.other_model.value_or(0)) &&
           std::ranges::all_of(weakness.classes, is_class);
  };
  return std::ranges::all_of(run.weaknesses, is_sound) &&
         std::ranges::all_of(run.undecided, is_sound) &&
         std::ranges::all_of(run.real_losses, is_sound) &&
         std::ranges::all_of(search.table, [&](const EditDrops& row) {
           return is_model(row.model) && is_class(row.label.value_or(0)) && !row.drops.empty() &&
                  row.drops.size() == search.edits.size() && row.clear.size() == row.drops.size();
         });
}

}  // namespace faultline
