#include "oracle/scores/decision.hpp"

#include "core/random.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("oracle");

TEST_CASE("a question is confirmed, ruled out or undecided by where its interval lies") {
  using enum oracle::Status;
  const oracle::Allowance allowance = oracle::Allowances::of_group(0.1);
  const auto state = [&](double lost, double gained, double total) {
    const oracle::Decision decision = oracle::decide({lost, gained, total}, allowance);
    return std::pair(decision.status, decision.matters);
  };
  // Without gains, Tango's upper end for no loss is Wilson's: z^2 / (n + z^2).
  CHECK(oracle::decide({0, 0, 100}, allowance).most == doctest::Approx(3.8415 / 103.8415));
  CHECK(state(0, 0, 100) == std::pair(ruled_out, false));
  CHECK(state(30, 0, 100) == std::pair(confirmed, false));
  CHECK(state(9, 0, 100) == std::pair(undecided, false));
  CHECK(state(12, 0, 100) == std::pair(undecided, true));
  CHECK(state(0, 0, 8) == std::pair(undecided, true));
  CHECK(state(0, 0, 0) == std::pair(undecided, true));

  // 3.8415 / (n + 3.8415) is under 0.3 from 9 on.
  CHECK(oracle::pictures_to_decide({0, 0, 0}, allowance).value_or(0) ==
        doctest::Approx(9).epsilon(0.2));
  const double wanted = oracle::pictures_to_decide({12, 0, 100}, allowance).value_or(0);
  CHECK(state(0.12 * wanted, 0, wanted).first == confirmed);
  CHECK(state(0.12 * 0.8 * wanted, 0, 0.8 * wanted).second);
  CHECK_FALSE(oracle::pictures_to_decide({10.001, 0, 100}, allowance));
}

TEST_CASE("a conversion gets no allowance for the chance of training") {
  const oracle::Allowances conversion{oracle::Change::conversion};
  CHECK(conversion.on_real_images(0.4).drop == 0.01);
  CHECK(conversion.on_real_class(0.4).drop == 0.1);
  CHECK(conversion.on_group(true, 3, 0.4).drop == 0.05);
  CHECK(conversion.on_group(false, 3, 0.4).drop == 0.1);
  CHECK(oracle::Allowances().on_real_images(0.4).drop == doctest::Approx(0.02));
  CHECK(oracle::Allowances().on_group(false, 2, 0.4).drop == doctest::Approx(0.35));
}

TEST_CASE("uneven weights count as fewer pictures") {
  oracle::WeightedDrops drops;
  drops.add(1, 6);
  drops.add(-0.5, 2);
  drops.add(0, 2);
  // Kish: 10^2 / (36 + 4 + 4).
  CHECK(drops.counts().total == doctest::Approx(100.0 / 44));
  CHECK(drops.counts().interval().value == doctest::Approx(0.5));
}

TEST_CASE(
    "several trials of a picture narrow the interval as far as they differ, and it still holds") {
  // By hand, a picture counts for (2 + 1 - 4 / 4) / (4 / 4 + 1 - 4 / 4) = 2.
  const oracle::PairedCounts halves = oracle::pooled(std::vector(4, oracle::PairedCounts{1, 0, 2}));
  CHECK((halves.total == 8 && halves.lost == 4));
  CHECK(oracle::pooled(std::vector<oracle::PairedCounts>{{4, 0, 4}, {0, 0, 4}, {0, 4, 4}}).total ==
        3);

  constexpr int kSamples = 3000;
  Random random(0);
  for (const int pictures : {20, 100}) {
    for (const double fragile : {0.1, 0.2, 0.5, 1.0}) {
      // So many of the pictures bear all of a drop of 10 points.
      int misses = 0;
      for (int sample = 0; sample < kSamples; ++sample) {
        std::vector<oracle::PairedCounts> counts(pictures, {0, 0, 4});
        for (oracle::PairedCounts& picture : counts) {
          const double chance = random.uniform() < fragile ? 0.1 / fragile : 0;
          for (int draw = 0; draw < 4; ++draw) picture.lost += random.uniform() < chance ? 1 : 0;
        }
        const auto [drop, low, high] = oracle::pooled(counts).interval();
        misses += low > 0.1 || high < 0.1 ? 1 : 0;
      }
      // Where a picture is lost in all its trials or none, this is Tango's own interval, which
      // misses 6 times in 100 here.
      CHECK(misses <= (fragile == 0.1 ? 0.075 : 0.05) * kSamples);
    }
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
