#include "oracle/gradients/attacks.hpp"

#include "search/fuzzers/fuzzer.hpp"

// FGSM (Goodfellow et al., 2015) and PGD (Madry et al., 2018), as RobOT runs them.
namespace faultline::search {
namespace {

class Attacker final : public Fuzzer {
 public:
  Attacker(const MethodSetup& setup, oracle::Attack (*kind)(float))
      : Fuzzer(setup, 32, 1),
        attack_(kind(options_.epsilon.value_or(oracle::usual_epsilon(real_.shape())))) {
    attack_.steps = options_.steps.value_or(attack_.steps);
    attack_.step = options_.step.value_or(attack_.step);
  }

 private:
  std::vector<Pick> schedule(std::size_t count, Random& /*random*/) override {
    std::vector<Pick> picks(std::min(count, corpus_.size()));
    for (Pick& pick : picks) pick.input = next_in_turn();
    return picks;
  }

  std::vector<Brood> mutate(std::span<const Pick> picks, Random& random) const override {
    const data::Images images = attack_.on(models_[0], inputs_of(picks), random);
    std::vector<Brood> broods(picks.size());
    for (std::size_t i = 0; i < picks.size(); ++i)
      broods[i].push_back(child_of(picks[i].input, data::select(images, {&i, 1})));
    return broods;
  }

  void feed_back(const Pick& /*pick*/, std::span<Tested> /*mutants*/) override {}

  oracle::Attack attack_;
};

}  // namespace

std::unique_ptr<Method> make_fgsm(const MethodSetup& setup) {
  return std::make_unique<Attacker>(setup, oracle::Attack::fgsm);
}

std::unique_ptr<Method> make_pgd(const MethodSetup& setup) {
  return std::make_unique<Attacker>(setup, oracle::Attack::pgd);
}

}  // namespace faultline::search
