#include "search/weaknesses/mining.hpp"

#include <cmath>
#include <map>
#include <opencv2/core.hpp>

#include "core/rank_rows.hpp"

namespace faultline::search {
namespace {

/// An edit counts as one of a trial's conditions from this share of its range on.
constexpr float kStrongEdit = 0.4F;
/// As if each rule had so many more trials without a loss, which holds back those with very few.
constexpr double kPriorTrials = 3;

constexpr std::size_t kLookAlikeClasses = 3;
constexpr int kFewestLookAlikeLosses = 4;
constexpr int kImagesPerCluster = 30;
constexpr int kMostClusters = 12;

/// A rule in a form that is quick to count by: a class, a column's value and ranges; -1 for none.
struct RuleKey {
  int label = -1;
  ColumnCondition column{-1, -1};
  std::array<int, 3> ranges{-1, -1, -1};
  auto operator<=>(const RuleKey&) const = default;

  [[nodiscard]] Rule rule() const {
    Rule rule;
    if (label >= 0) rule.classes = {label};
    if (column.column >= 0) rule.column = column;
    for (const int range : ranges) {
      if (range >= 0) rule.edits.push_back({range});
    }
    return rule;
  }
};

/// Visits `key` with each choice of one to `room` of the `ranges`, from its place `filled` on.
void with_ranges(RuleKey key, std::span<const int> ranges, int filled, int room,
                 const std::function<void(const RuleKey&)>& visit) {
  for (std::size_t i = 0; filled < room && i < ranges.size(); ++i) {
    key.ranges.at(filled) = ranges[i];
    visit(key);
    with_ranges(key, ranges.subspan(i + 1), filled + 1, room, visit);
  }
}

void visit_keys(const WeaknessSetup& setup, const Trial& trial,
                const std::function<void(const RuleKey&)>& visit) {
  std::vector<int> strong;
  for (int range = 0; range < std::ssize(setup.ranges); ++range) {
    if (setup.ranges[range].share_in(trial.edits) >= kStrongEdit) strong.push_back(range);
  }
  for (int column = -1; column < std::ssize(setup.images.columns); ++column) {
    const int value = column < 0 ? -1 : setup.images.columns[column][trial.row];
    if (column >= 0 && value < 0) continue;
    for (const int label : {-1, setup.images.labels[trial.row]}) {
      const RuleKey key{label, {column, value}};
      if (trial.edits.is_empty()) visit(key);
      with_ranges(key, strong, 0, setup.most_conditions - (column < 0 ? 0 : 1), visit);
    }
  }
}

std::vector<int> clusters_of(Matrix features, int count) {
  features.rowwise().normalize();
  features = features.array().isFinite().select(features, 0);
  std::vector<int> clusters;
  cv::setRNGSeed(1);
  cv::kmeans(cv::Mat(static_cast<int>(features.rows()), static_cast<int>(features.cols()), CV_32F,
                     features.data()),
             count, clusters, {cv::TermCriteria::MAX_ITER, 30, 0}, 3, cv::KMEANS_PP_CENTERS);
  return clusters;
}

/// The clusters depend on no model's answers, so the held-out images can be clustered too.
std::vector<std::size_t> look_alikes_in(const WeaknessSetup& setup, int label,
                                        std::span<const Trial> unedited, Comparison comparison) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < setup.images.count(); ++row) {
    if (setup.images.labels[row] == label) rows.push_back(row);
  }
  const int count = std::min(static_cast<int>(rows.size()) / kImagesPerCluster, kMostClusters);
  if (count < 2) return {};
  Matrix features = setup.embed(data::select(setup.images.images, rows));
  ranks::take_from_first(features);
  const std::vector<int> clusters = clusters_of(features, count);
  std::vector<TrialCounts> counts(count);
  TrialCounts whole;
  for (const Trial& trial : unedited) {
    if (setup.images.labels[trial.row] != label) continue;
    counts[clusters[std::ranges::lower_bound(rows, trial.row) - rows.begin()]].add(trial,
                                                                                   comparison);
    whole.add(trial, comparison);
  }
  const double worst = std::ranges::max(counts, {}, &TrialCounts::drop).drop();
  std::vector<std::size_t> alike;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (counts[clusters[i]].drop() >= std::max(worst / 2, 1.5 * whole.drop()))
      alike.push_back(rows[i]);
  }
  return 2 * alike.size() <= rows.size() ? alike : std::vector<std::size_t>();
}

}  // namespace

std::vector<Rule> mine_rules(const WeaknessSetup& setup, std::span<const Trial* const> seen,
                             const std::function<double(const Trial&)>& loss, std::size_t count) {
  struct Sum {
    double loss = 0;
    double trials = kPriorTrials;
  };
  std::map<RuleKey, Sum> sums;
  for (const Trial* trial : seen) {
    const double lost = loss(*trial);
    visit_keys(setup, *trial, [&](const RuleKey& key) {
      Sum& sum = sums[key];
      sum = {sum.loss + lost, sum.trials + 1};
    });
  }
  std::vector<std::pair<double, RuleKey>> ranked;
  for (const auto& [key, sum] : sums) {
    if (sum.loss > 0) ranked.emplace_back(-sum.loss / std::sqrt(sum.trials), key);
  }
  std::vector<Rule> rules(std::min(count, ranked.size()));
  std::ranges::partial_sort(ranked, ranked.begin() + std::ssize(rules));
  for (std::size_t i = 0; i < rules.size(); ++i) rules[i] = ranked[i].second.rule();
  return rules;
}

std::vector<Rule> look_alike_rules(const WeaknessSetup& setup, std::span<const Trial> unedited,
                                   Comparison comparison) {
  std::map<int, TrialCounts> by_class;
  for (const Trial& trial : unedited)
    by_class[setup.images.labels[trial.row]].add(trial, comparison);
  std::vector<std::pair<double, int>> worst;
  for (const auto& [label, counts] : by_class) {
    if (counts.lost - counts.gained >= kFewestLookAlikeLosses)
      worst.emplace_back(-counts.drop(), label);
  }
  std::ranges::sort(worst);
  worst.resize(std::min(worst.size(), kLookAlikeClasses));
  std::vector<Rule> rules;
  for (const auto& [drop, label] : worst) {
    if (auto rows = look_alikes_in(setup, label, unedited, comparison); !rows.empty())
      rules.push_back({.classes = {label}, .look_alikes = std::move(rows)});
  }
  return rules;
}

}  // namespace faultline::search
