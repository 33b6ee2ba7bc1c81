#include "oracle/selection/forest.hpp"

#include <opencv2/ml.hpp>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace faultline::oracle {
namespace {

/// OpenCV grows a forest on one core, so several small ones are grown side by side.
constexpr std::size_t kGroves = 4;
constexpr int kTreesPerGrove = 25;
constexpr int kMostDepth = 25;

cv::Ptr<cv::ml::RTrees> grove(const Matrix& features, std::span<const int> targets,
                              std::uint64_t seed) {
  cv::theRNG() = cv::RNG(seed);
  cv::Ptr<cv::ml::RTrees> trees = cv::ml::RTrees::create();
  trees->setMaxDepth(kMostDepth);
  trees->setMinSampleCount(2);
  trees->setTermCriteria({cv::TermCriteria::COUNT, kTreesPerGrove, 0});
  const auto rows = static_cast<int>(features.rows());
  trees->train(
      cv::Mat(rows, static_cast<int>(features.cols()), CV_32F, const_cast<float*>(features.data())),
      cv::ml::ROW_SAMPLE, cv::Mat(rows, 1, CV_32S, const_cast<int*>(targets.data())));
  return trees;
}

}  // namespace

Forest Forest::grow(const Matrix& features, std::span<const int> targets, int target_count,
                    const Random& random) {
  std::array<cv::Ptr<cv::ml::RTrees>, kGroves> groves;
  parallel_for(kGroves, [&](std::size_t i) {
    groves.at(i) = grove(features, targets, random.fork("grove", i).bits());
  });
  Forest forest;
  forest.target_count_ = target_count;
  for (const cv::Ptr<cv::ml::RTrees>& trees : groves) {
    for (const int root : trees->getRoots()) {
      const auto first = static_cast<int>(forest.next_.size());
      forest.roots_.push_back(first);
      std::vector<int> order{root};
      for (std::size_t i = 0; i < order.size(); ++i) {
        const cv::ml::DTrees::Node& node = trees->getNodes()[order[i]];
        const bool leaf = node.split < 0;
        const auto split = leaf ? cv::ml::DTrees::Split() : trees->getSplits()[node.split];
        forest.features_.push_back(leaf ? kLeaf : split.varIdx);
        forest.thresholds_.push_back(split.c);
        forest.next_.push_back(leaf ? static_cast<int>(node.value)
                                    : first + static_cast<int>(order.size()));
        if (!leaf) order.insert(order.end(), {node.left, node.right});
      }
    }
  }
  return forest;
}

Matrix Forest::votes(const Matrix& features) const {
  Matrix votes = Matrix::Zero(features.rows(), target_count_);
  for (const int root : roots_) {
    for (Index row = 0; row < features.rows(); ++row) {
      int node = root;
      while (features_[node] != kLeaf)
        node = next_[node] + (features(row, features_[node]) > thresholds_[node] ? 1 : 0);
      votes(row, next_[node]) += 1;
    }
  }
  return votes / static_cast<float>(roots_.size());
}

void Forest::save(data::Hdf5Writer& file) const {
  file.write("forest/roots", roots_);
  file.write("forest/features", features_);
  file.write("forest/thresholds", thresholds_);
  file.write("forest/next", next_);
}

Forest Forest::load(const data::Hdf5Reader& file, Index feature_count, int target_count) {
  Forest forest;
  forest.target_count_ = target_count;
  forest.roots_ = file.read("forest/roots").integers();
  forest.features_ = file.read("forest/features").integers();
  forest.thresholds_ = file.read("forest/thresholds").floats();
  forest.next_ = file.read("forest/next").integers();
  const Index nodes = std::ssize(forest.next_);
  const auto is_in = [](Index value, Index first, Index end) {
    return value >= first && value < end;
  };
  bool sound = !forest.roots_.empty() && std::ssize(forest.features_) == nodes &&
               std::ssize(forest.thresholds_) == nodes &&
               std::ranges::all_of(forest.roots_, [&](int root) { return is_in(root, 0, nodes); });
  for (Index node = 0; sound && node < nodes; ++node) {
    sound = forest.features_[node] == kLeaf ? is_in(forest.next_[node], 0, target_count)
                                            : is_in(forest.features_[node], 0, feature_count) &&
                                                  is_in(forest.next_[node], node + 1, nodes - 1);
  }
  if (!sound) throw InputError(file.name(), "its forest is broken", kCopyAgain);
  return forest;
}

}  // namespace faultline::oracle
