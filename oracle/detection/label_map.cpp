#include "oracle/detection/label_map.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "oracle/models/output_mapping.hpp"

namespace faultline::oracle {
namespace {

/// Only the cells that occur are kept, since there may be thousands of classes.
class Confusion {
 public:
  Confusion(const Matrix& scores, std::span<const int> labels) {
    for (Index row = 0; row < std::ssize(labels); ++row) {
      ++cells_[{labels[row], top_class(scores, row)}];
      ++sizes[labels[row]];
    }
  }

  [[nodiscard]] int count(int label, int column) const {
    const auto found = cells_.find({label, column});
    return found == cells_.end() ? 0 : found->second;
  }

  [[nodiscard]] int hits(const std::vector<int>& columns) const {
    int total = 0;
    for (const auto& [label, size] : sizes) total += count(label, columns[label]);
    return total;
  }

  /// A column for each label that can have one, the fullest cells first.
  [[nodiscard]] std::map<int, int> matching() const {
    std::vector<std::pair<std::pair<int, int>, int>> cells(cells_.begin(), cells_.end());
    std::ranges::stable_sort(cells, std::greater{}, [](const auto& cell) { return cell.second; });
    std::map<int, int> matches;
    std::set<int> taken;
    for (const auto& [cell, size] : cells) {
      if (!matches.contains(cell.first) && taken.insert(cell.second).second) matches.insert(cell);
    }
    return matches;
  }

  std::map<int, int> sizes;

 private:
  std::map<std::pair<int, int>, int> cells_;
};

std::vector<int> plain_order(const Confusion& confusion, Index width, int class_count,
                             const std::vector<int>& present) {
  std::vector<int> columns(class_count, kNoOutput);
  if (width < class_count) {
    for (int column = 0; column < std::ssize(present); ++column) columns[present[column]] = column;
    return columns;
  }
  std::iota(columns.begin(), columns.end(), 0);
  std::vector<int> shifted(class_count);
  std::iota(shifted.begin(), shifted.end(), 1);
  return width > class_count && confusion.hits(shifted) > confusion.hits(columns) ? shifted
                                                                                  : columns;
}

/// The same columns, dealt out as Keras and torchvision order class folders: 1, 10, 2.
std::vector<int> in_text_order(const std::vector<int>& columns,
                               const std::vector<std::string>& class_names) {
  std::vector<int> labels;
  for (int label = 0; label < std::ssize(columns); ++label) {
    if (columns[label] != kNoOutput) labels.push_back(label);
  }
  std::vector<int> sorted = labels;
  std::ranges::stable_sort(sorted, {}, [&](int label) { return class_names[label]; });
  std::vector<int> dealt = columns;
  for (std::size_t i = 0; i < labels.size(); ++i) dealt[sorted[i]] = columns[labels[i]];
  return dealt;
}

}  // namespace

std::vector<int> find_label_map(const Matrix& logits, std::span<const int> labels,
                                const std::vector<std::string>& class_names,
                                const std::vector<int>& present) {
  const Confusion confusion(logits, labels);
  std::vector<int> plain =
      plain_order(confusion, logits.cols(), static_cast<int>(class_names.size()), present);
  if (const auto alphabetical = in_text_order(plain, class_names);
      confusion.hits(alphabetical) >= 1.1 * confusion.hits(plain) + 8)
    plain = alphabetical;
  std::vector<int> columns = plain;
  // Exchanging columns keeps the map one-to-one. A class moves only when it shuns its own column.
  for (const auto& [label, column] : confusion.matching()) {
    if (4 * confusion.count(label, plain[label]) >= confusion.count(label, column)) continue;
    const auto holder = std::ranges::find(columns, column);
    if (holder != columns.end()) *holder = columns[label];
    columns[label] = column;
  }
  // A weak model also sends one class to another's column, but then that other class has none.
  const bool clear = std::ranges::all_of(confusion.sizes, [&](const auto& entry) {
    const auto [label, size] = entry;
    const int hits = confusion.count(label, columns[label]);
    return columns[label] == plain[label] ||
           (hits >= 2 && 3 * hits >= size && hits > 4 * confusion.count(label, plain[label]));
  });
  const int hits = confusion.hits(columns);
  return clear && hits >= 0.7 * static_cast<double>(labels.size()) &&
                 hits >= confusion.hits(plain) + 8
             ? columns
             : plain;
}

double unordered_accuracy(const Matrix& logits, std::span<const int> labels) {
  const Confusion confusion(logits, labels);
  double hits = 0;
  for (const auto& [label, column] : confusion.matching())
    hits += confusion.count(label, column) - 1;
  return hits / std::max(1.0, static_cast<double>(labels.size() - confusion.sizes.size()));
}

double balanced_accuracy(const Matrix& scores, std::span<const int> labels) {
  const Confusion confusion(scores, labels);
  double total = 0;
  for (const auto& [label, size] : confusion.sizes)
    total += 1.0 * confusion.count(label, label) / size;
  return total / std::max(1.0, static_cast<double>(confusion.sizes.size()));
}

}  // namespace faultline::oracle
