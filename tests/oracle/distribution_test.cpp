#include "oracle/scores/distribution.hpp"

#include "oracle/scores/flips.hpp"
#include "oracle/scores/ssim.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_CASE("scores match SciPy, scikit-learn and scikit-image" * doctest::test_suite("references")) {
  const Path folder = located("references") / "scores";
  if (lacks(folder)) return;
  for (const std::string name : {"usual", "equal", "wide", "tiny", "constant", "both_constant",
                                 "dead_features", "repeats"}) {
    CAPTURE(name);
    const Path file = folder / (name + ".npz");
    const auto cloud = [&](const char* entry) {
      const data::Array array = npz_entry(file, entry);
      return oracle::Cloud(Eigen::Map<const Matrix>(array.floats().data(),
                                                    static_cast<Index>(array.shape[0]),
                                                    static_cast<Index>(array.shape[1])));
    };
    const oracle::Cloud set = cloud("set");
    const auto [frechet, kid, precision, recall, density, coverage] =
        oracle::closeness(set, cloud("real"));
    const auto [vendi, geometric] = oracle::diversity(set.points);
    const std::vector got{frechet, kid, precision, recall, density, coverage, vendi, geometric};
    const std::vector<double> expected = npz_entry(file, "expected").doubles();
    for (std::size_t i = 0; i < got.size(); ++i)
      CHECK_MESSAGE(got[i] == doctest::Approx(expected.at(i)).epsilon(1e-6), i);
  }
  const data::Images images{{9, 12, 3}, npz_entry(folder / "ssim.npz", "x").bytes};
  const std::vector<double> expected = npz_entry(folder / "ssim.npz", "expected").doubles();
  for (std::size_t i = 0; i < 3; ++i)
    CHECK(oracle::ssim(images[0], images[i]) == doctest::Approx(expected.at(i)).epsilon(1e-9));
}

TEST_SUITE_BEGIN("oracle");

TEST_CASE("distances and entropies match hand-computed values") {
  // Means 1 and 5, deviations √2 and 3√2.
  CHECK(oracle::frechet_distance(Matrix{{0}, {2}}, Matrix{{2}, {8}}) == doctest::Approx(16 + 8));
  CHECK(oracle::diversity(Matrix{{2, 0, 0}, {0, 3, 0}}).vendi == doctest::Approx(2));
  CHECK(oracle::diversity(Matrix::Zero(3, 2)).vendi == 1);
  CHECK(oracle::shannon(std::vector<std::size_t>{2, 0, 1, 1}) ==
        doctest::Approx(1.5 * std::log(2)));
}

TEST_CASE("intervals match hand-computed values") {
  const oracle::Interval share = oracle::share_interval(8, 10);
  CHECK(share.low == doctest::Approx(0.4902).epsilon(1e-4));
  CHECK(share.high == doctest::Approx(0.9433).epsilon(1e-4));
  const oracle::Interval drop = oracle::Flips::of(differences(12, 2, 98)).accuracy_drop();
  CHECK(drop.high == doctest::Approx(0.18539).epsilon(1e-4));  // By a numerical likelihood.
}

TEST_SUITE_END();

}  // namespace faultline::tests
