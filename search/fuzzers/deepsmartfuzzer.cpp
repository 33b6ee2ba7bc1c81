#include <random>
#include <set>

#include "search/fuzzers/fuzzer.hpp"

// "DeepSmartFuzzer: Reward Guided Test Generation For Deep Learning", 2019: a Monte Carlo tree
// search, whose levels choose in turn a cell of the image and an edit to it, for a whole batch.
namespace faultline::search {
namespace {

constexpr std::size_t kImages = 64;
constexpr Index kGrid = 3;
constexpr Index kEditsOfAKind = 10;  ///< Of contrast, of brightness, and of blur.
constexpr int kRollouts = 26;
constexpr std::size_t kLevels = 8;
constexpr double kSmallShareOfInk = 0.1;

void edit_cell(data::Images& image, Index cell, Index edit) {
  const auto amount = static_cast<float>(edit % kEditsOfAKind + 1);
  const data::Images edited = edit < kEditsOfAKind       ? toned(image, 1 + 0.2F * amount, 0)
                              : edit < 2 * kEditsOfAKind ? toned(image, 1, 10 * amount)
                                                         : blurred(image, edit % kEditsOfAKind);
  const auto [height, width, channels] = image.shape;
  const Index left = cell % kGrid * width / kGrid;
  const Index right = (cell % kGrid + 1) * width / kGrid;
  for (Index y = cell / kGrid * height / kGrid; y < (cell / kGrid + 1) * height / kGrid; ++y) {
    const Index first = (y * width + left) * channels;
    std::copy_n(edited.pixels.begin() + first, (right - left) * channels,
                image.pixels.begin() + first);
  }
}

struct TreeNode {
  std::vector<Index> path;
  std::size_t parent = 0;
  std::vector<std::size_t> children;
  double visits = 0;
  double rewards = 0;
  bool ended = false;

  [[nodiscard]] double mean() const { return rewards / std::max(1.0, visits); }
  [[nodiscard]] std::size_t options() const {
    return path.size() % 2 == 0 ? kGrid * kGrid : 3 * kEditsOfAKind;
  }
};

/// The search on one batch.
struct Tree {
  std::vector<std::size_t> inputs;
  std::vector<TreeNode> nodes{1};
  std::size_t root = 0;
  std::size_t leaf = 0;
  int rollouts = 0;
  std::size_t best_gain = 0;
  std::vector<Tested> best;

  [[nodiscard]] std::size_t best_child(std::size_t node) const {
    return std::ranges::max(nodes[node].children, {},
                            [&](std::size_t child) { return nodes[child].mean(); });
  }

  /// Samples down to a node that has an untried option, and tries one.
  void expand(Random& random) {
    std::mt19937_64 engine(random.bits());
    for (leaf = root; nodes[leaf].children.size() == nodes[leaf].options();) {
      const double best_mean = std::max(1e-9, nodes[best_child(leaf)].mean());
      std::vector<double> odds;
      for (const std::size_t child : nodes[leaf].children) {
        odds.push_back(
            100 * nodes[child].mean() / best_mean +
            std::sqrt(2 * std::log(nodes[leaf].visits + 2) / std::max(1.0, nodes[child].visits)));
      }
      leaf =
          nodes[leaf]
              .children[std::discrete_distribution<std::size_t>(odds.begin(), odds.end())(engine)];
    }
    if (nodes[leaf].ended || nodes[leaf].path.size() >= kLevels) return;
    TreeNode child{.path = nodes[leaf].path, .parent = leaf};
    child.path.emplace_back();
    do {
      child.path.back() = static_cast<Index>(random.below(nodes[leaf].options()));
    } while (std::ranges::any_of(
        nodes[leaf].children, [&](std::size_t other) { return nodes[other].path == child.path; }));
    nodes[leaf].children.push_back(nodes.size());
    leaf = nodes.size();
    nodes.push_back(std::move(child));
  }

  /// False when the search is over.
  bool back_up(double reward) {
    for (std::size_t node = leaf;; node = nodes[node].parent) {
      nodes[node].visits += 1;
      nodes[node].rewards += reward;
      if (node == root) break;
    }
    if (++rollouts % kRollouts != 0) return true;
    if (nodes[root].children.empty() || nodes[root].rewards == 0) return false;
    root = best_child(root);
    return !nodes[root].ended && nodes[root].path.size() < kLevels;
  }
};

class DeepSmartFuzzer final : public Fuzzer {
 public:
  explicit DeepSmartFuzzer(const MethodSetup& setup) : Fuzzer(setup, 1, kImages) {
    cover(oracle::NeuronScaling::deepxplore, 0.75F,
          options_.criterion.value_or(oracle::CoverageCriterion::nc));
  }

 private:
  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    trees_.resize(std::max(trees_.size(), count));
    std::vector<Pick> picks;
    for (std::size_t slot = 0; slot < count; ++slot) {
      Tree& tree = trees_[slot];
      if (tree.inputs.empty()) tree.inputs = random.choose(kImages, corpus_.size());
      tree.expand(random);
      const TreeNode& leaf = tree.nodes[tree.leaf];
      picks.push_back({.choices = leaf.path, .slot = slot});
      if (leaf.path.size() % 2 == 1)
        picks.back().choices.push_back(static_cast<Index>(random.below(leaf.options())));
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& /*random*/) const override {
    std::vector<Brood> broods(1);
    const std::vector<Index>& path = picks[0].choices;
    for (const std::size_t input : trees_[picks[0].slot].inputs) {
      Input mutant = child_of(input, image_of(input));
      for (std::size_t level = 0; level < path.size(); level += 2)
        edit_cell(mutant.image, path[level], path[level + 1]);
      const data::Images seed = seed_of(mutant);
      const Change change(mutant.image, seed);
      const auto ink = static_cast<double>(seed.pixels.size() - std::ranges::count(seed.pixels, 0));
      if (static_cast<double>(change.values) < kSmallShareOfInk * ink ||
          change.largest <= options_.epsilon.value_or(0.5F))
        broods[0].push_back(std::move(mutant));
    }
    return broods;
  }

  void feed_back(const Pick& pick, std::span<Tested> mutants) override {
    Tree& tree = trees_[pick.slot];
    std::set<Index> gained;
    for (const Tested& mutant : mutants) {
      std::ranges::copy_if(mutant.cells[0], std::inserter(gained, gained.end()),
                           [&](Index cell) { return covers_[0].counts()[cell] == 0; });
    }
    if (gained.size() > tree.best_gain) {
      tree.best_gain = gained.size();
      tree.best.assign(mutants.begin(), mutants.end());
    }
    TreeNode& leaf = tree.nodes[tree.leaf];
    leaf.ended = mutants.empty() && leaf.path.size() % 2 == 0;
    if (tree.back_up(static_cast<double>(gained.size()))) return;
    for (Tested& mutant : tree.best) {
      add_cells(mutant);
      queue(std::move(mutant.input));
    }
    tree = {};
  }

  std::vector<Tree> trees_;
};

}  // namespace

std::unique_ptr<Method> make_deepsmartfuzzer(const MethodSetup& setup) {
  return std::make_unique<DeepSmartFuzzer>(setup);
}

}  // namespace faultline::search
