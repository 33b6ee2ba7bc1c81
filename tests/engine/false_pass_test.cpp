// A candidate that is worse than a pass says must seldom pass.
#include "engine/gate/real_images.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// Class 0 is the rarest, with 6% of the pictures. With groups, a tenth of the pictures have ten
/// images and a hundredth a hundred, and a model is right on all of those or on none.
std::vector<oracle::AnswerPair> simulated(int pictures, bool has_groups,
                                          const std::array<double, 3>& drops, double gains,
                                          Random& random) {
  std::vector<oracle::AnswerPair> pairs;
  for (int picture = 0; picture < pictures; ++picture) {
    const int label = picture % 50 < 3 ? 0 : picture % 50 < 15 ? 1 : 2;
    const int images = !has_groups ? 1 : picture % 101 == 0 ? 100 : picture % 11 == 0 ? 10 : 1;
    const double luck = random.uniform();
    const bool is_lost = luck < gains + drops.at(label);
    pairs.insert(
        pairs.end(), images,
        {label, luck > 1 - gains ? kNoAnswer : label, is_lost ? kNoAnswer : label, picture});
  }
  return pairs;
}

/// The share of gates that pass although a true drop is beyond what they rule out.
double false_passes(int pictures, bool has_groups, const std::array<double, 3>& drops,
                    oracle::Change change, int gates) {
  Random random(pictures);
  const double whole = 0.06 * drops[0] + 0.24 * drops[1] + 0.7 * drops[2];
  int count = 0;
  for (int gate = 0; gate < gates; ++gate) {
    const double gains = change == oracle::Change::conversion ? 0.002 : 0.04;
    const std::vector<oracle::RealQuestion> questions = oracle::real_questions(
        simulated(pictures, has_groups, drops, gains, random), std::array{0, 1, 2}, {change});
    if (std::ranges::max(questions, {}, &oracle::RealQuestion::verdict).verdict() !=
        GateVerdict::pass)
      continue;
    const double in_class =
        std::ranges::max(std::span(questions).subspan(1), {}, &oracle::RealQuestion::drop_ruled_out)
            .drop_ruled_out();
    count += whole > questions[0].drop_ruled_out() || std::ranges::max(drops) > in_class ? 1 : 0;
  }
  return 1.0 * count / gates;
}

}  // namespace

TEST_SUITE_BEGIN("engine");

TEST_CASE("a drop on real images beyond what a pass rules out passes at most 5 times in 100") {
  double worst = 0;
  for (const int pictures : {200, 1000, 10'000}) {
    for (const bool has_groups : {false, true}) {
      for (const auto& drops :
           {std::array{0.005, 0.005, 0.005}, {0.02, 0.02, 0.02}, {0.08, 0, 0}, {0.25, 0, 0}}) {
        for (const auto change : {oracle::Change::conversion, oracle::Change::retraining})
          worst = std::max(worst, false_passes(pictures, has_groups, drops, change,
                                               pictures > 1000 ? 150 : 600));
      }
    }
  }
  MESSAGE("The greatest share of false passes is ", worst);
  CHECK(worst <= 0.05);
  CHECK(worst > 0);  // Else the simulation is too easy to show anything.
}

TEST_SUITE_END();

}  // namespace faultline::tests
