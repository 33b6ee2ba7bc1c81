#include "search/fuzzers/fuzzer.hpp"

// "DeepTest: Automated Testing of Deep-Neural-Network-driven Autonomous Cars", ICSE 2018.
namespace faultline::search {
namespace {

constexpr int kDeepTestTries = 10;
constexpr std::size_t kMostDeepTestDepth = 3;

class DeepTest final : public Fuzzer {
 public:
  explicit DeepTest(const MethodSetup& setup) : Fuzzer(setup, 64, 1) {
    cover(oracle::NeuronScaling::deepxplore, 0.2F,
          options_.criterion.value_or(oracle::Criterion::nc));
  }

 private:
  /// The work on one seed.
  struct Lane {
    std::vector<std::size_t> stack;
    std::deque<Index> successes;
    int failed_tries = 0;
  };

  std::vector<Pick> schedule(std::size_t count, data::Random& random) override {
    count = std::min(count, corpus_.size());
    lanes_.resize(std::max(lanes_.size(), count));
    const auto any_rule = [&] { return static_cast<Index>(random.below(kWholeImageRules)); };
    std::vector<Pick> picks;
    for (std::size_t i = 0; i < count; ++i) {
      Lane& lane = lanes_[i];
      if (lane.stack.empty()) lane = {.stack = {next_in_turn()}};
      if (lane.successes.empty()) lane.successes.push_back(any_rule());
      picks.push_back({lane.stack.back(), {lane.successes.front(), any_rule()}, i});
      lane.successes.pop_front();
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, data::Random& random) const override {
    std::vector<Brood> broods;
    for (const Pick& pick : picks) {
      data::Images image = corpus_[pick.input].image;
      for (const Index rule : pick.choices) image = mutated(image, static_cast<Rule>(rule), random);
      broods.push_back({child_of(pick.input, std::move(image))});
    }
    return broods;
  }

  void feed_back(const Pick& pick, std::span<Tested> mutants) override {
    Lane& lane = lanes_[pick.lane];
    if (!mutants.empty() && add_cells(mutants[0]) > 0 && lane.stack.size() < kMostDeepTestDepth) {
      lane.stack.push_back(queue(std::move(mutants[0].input)));
      lane.successes.insert(lane.successes.end(), pick.choices.begin(), pick.choices.end());
      lane.failed_tries = 0;
    } else if (++lane.failed_tries == kDeepTestTries) {
      lane.stack.pop_back();
      lane.failed_tries = 0;
    }
  }

  std::vector<Lane> lanes_;
};

}  // namespace

std::unique_ptr<Method> make_deeptest(const MethodSetup& setup) {
  return std::make_unique<DeepTest>(setup);
}

}  // namespace faultline::search
