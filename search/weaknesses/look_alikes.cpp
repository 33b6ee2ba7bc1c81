#include "search/weaknesses/look_alikes.hpp"

#include <map>
#include <opencv2/core.hpp>

#include "core/rank_rows.hpp"
#include "data/transforms.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline::search {
namespace {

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
  data::Rows rows = setup.rows;
  std::erase_if(rows, [&](std::size_t row) { return setup.images().labels[row] != label; });
  const int count =
      std::min(static_cast<int>(rows.size()) / kNamed.images_per_cluster, kNamed.most_clusters);
  if (count < 2) return {};
  Matrix features = setup.embed(setup.runner.real().read(rows));
  ranks::take_from_first(features);
  const std::vector<int> clusters = clusters_of(features, count);
  std::vector<TrialCounts> counts(count);
  TrialCounts whole;
  for (const Trial& trial : unedited) {
    if (setup.images().labels[trial.row] != label) continue;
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

Matrix thumbnail_features(data::ImageView images) {
  constexpr int kThumbnailSide = 14;
  const Matrix pixels =
      data::to_planar(data::converted(images, data::fitted(images.shape, kThumbnailSide)));
  return pixels.rowwise() - pixels.colwise().mean();
}

std::vector<Rule> look_alike_rules(const WeaknessSetup& setup, std::span<const Trial> unedited,
                                   Comparison comparison) {
  std::map<int, TrialCounts> by_class;
  for (const Trial& trial : unedited)
    by_class[setup.images().labels[trial.row]].add(trial, comparison);
  std::vector<std::pair<double, int>> worst;
  for (const auto& [label, counts] : by_class) {
    if (counts.lost - counts.gained >= kNamed.fewest_look_alike_losses)
      worst.emplace_back(-counts.drop(), label);
  }
  std::ranges::sort(worst);
  worst.resize(std::min(worst.size(), kNamed.look_alike_classes));
  std::vector<Rule> rules;
  for (const auto& [drop, label] : worst) {
    if (auto rows = look_alikes_in(setup, label, unedited, comparison); !rows.empty())
      rules.push_back({.classes = {label}, .look_alikes = std::move(rows)});
  }
  return rules;
}

}  // namespace faultline::search
