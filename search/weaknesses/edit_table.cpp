#include "search/weaknesses/edit_table.hpp"

#include <cmath>
#include <map>
#include <set>

#include "oracle/scores/flips.hpp"

namespace faultline::search {
namespace {

constexpr std::size_t kMostTableClasses = 20;
constexpr std::size_t kFewestInCell = 5;

struct TableCell {
  /// An image that was tried with several strengths is still one piece of evidence.
  [[nodiscard]] oracle::Interval drop() const {
    const double weight = static_cast<double>(pictures.size()) / counts.total;
    return oracle::paired_interval(weight * counts.lost, weight * counts.gained,
                                   weight * counts.total, oracle::kSignificance);
  }

  TrialCounts counts;
  std::set<int> pictures;
};

/// The row, and the greatest drop that it leaves possible. Nothing when a cell has too few images.
std::optional<std::pair<EditDrops, double>> table_row(int model, std::optional<int> label,
                                                      const std::vector<TableCell>& cells) {
  std::pair<EditDrops, double> row{{model, label}, 0};
  for (const TableCell& cell : cells) {
    if (cell.pictures.size() < kFewestInCell) return {};
    const auto [drop, low, high] = cell.drop();
    row.first.drops.push_back(std::round(1000 * drop) / 1000);
    row.first.clear.push_back(low > 0 || high < 0);
    row.second = std::max(row.second, high);
  }
  return row;
}

double greatest_difference(const EditDrops& row) {
  return std::max(std::ranges::max(row.drops), -std::ranges::min(row.drops));
}

}  // namespace

void add_edit_table(const Weaknesses& searched, const WeaknessSetup& setup, WeaknessSearch& tried) {
  const std::size_t edits = setup.ranges.size();
  for (const Comparison comparison : comparisons_of(setup.runner.model_count(), true)) {
    if (edits == 0) continue;
    std::vector<TableCell> all(edits);
    std::map<int, std::vector<TableCell>> by_class;
    for (const int label : setup.images().present_classes()) by_class[label].resize(edits);
    for (const Step& step : searched.steps) {
      if (!step.strengths.is_stronger_half()) continue;
      const int edit = step.strengths.range;
      for (const Trial& trial : step.trials) {
        for (TableCell* cell : {&all[edit], &by_class[setup.images().labels[trial.row]][edit]}) {
          cell->counts.add(trial, comparison);
          cell->pictures.insert(searched.pictures[trial.row]);
        }
      }
    }
    const auto overall = table_row(comparison.weaker, {}, all);
    if (!overall) continue;
    tried.table.push_back(overall->first);

    std::vector<EditDrops> rows;
    double greatest = 0;
    for (const auto& [label, cells] : by_class) {
      if (const auto row = table_row(comparison.weaker, label, cells)) {
        rows.push_back(row->first);
        greatest = std::max(greatest, row->second);
      }
    }
    if (rows.size() == by_class.size()) tried.class_drop_ruled_out = greatest;
    std::ranges::stable_sort(rows, std::greater{}, greatest_difference);
    rows.resize(std::min(rows.size(), kMostTableClasses));
    std::ranges::sort(rows, {}, &EditDrops::label);
    tried.table.insert(tried.table.end(), rows.begin(), rows.end());
  }
}

}  // namespace faultline::search
