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
          options_.criterion.value_or(oracle::CoverageCriterion::nc));
  }

 private:
  /// The work on one seed.
  struct Slot {
    std::vector<std::size_t> stack;
    std::deque<Index> successes;
    int failed_tries = 0;
  };

  std::vector<Pick> schedule(std::size_t count, Random& random) override {
    count = std::min(count, corpus_.size());
    slots_.resize(std::max(slots_.size(), count));
    const auto any_rule = [&] { return static_cast<Index>(random.below(kWholeImageRules)); };
    std::vector<Pick> picks;
    for (std::size_t i = 0; i < count; ++i) {
      Slot& slot = slots_[i];
      if (slot.stack.empty()) slot = {.stack = {next_in_turn()}};
      if (slot.successes.empty()) slot.successes.push_back(any_rule());
      picks.push_back({slot.stack.back(), {slot.successes.front(), any_rule()}, i});
      slot.successes.pop_front();
    }
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    std::vector<Brood> broods;
    for (const Pick& pick : picks) {
      data::Images image = image_of(pick.input);
      for (const Index rule : pick.choices)
        image = mutated(image, static_cast<Mutation>(rule), random);
      broods.push_back({child_of(pick.input, std::move(image))});
    }
    return broods;
  }

  void feed_back(const Pick& pick, std::span<Tested> mutants) override {
    Slot& slot = slots_[pick.slot];
    if (!mutants.empty() && add_cells(mutants[0]) > 0 && slot.stack.size() < kMostDeepTestDepth) {
      slot.stack.push_back(queue(std::move(mutants[0].input)));
      slot.successes.insert(slot.successes.end(), pick.choices.begin(), pick.choices.end());
      slot.failed_tries = 0;
    } else if (++slot.failed_tries == kDeepTestTries) {
      slot.stack.pop_back();
      slot.failed_tries = 0;
    }
  }

  std::vector<Slot> slots_;
};

}  // namespace

std::unique_ptr<Method> make_deeptest(const MethodSetup& setup) {
  return std::make_unique<DeepTest>(setup);
}

}  // namespace faultline::search
