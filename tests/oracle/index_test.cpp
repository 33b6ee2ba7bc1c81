#include "data/random.hpp"
#include "oracle/referee/copy_index.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("oracle");

TEST_CASE("the index of near copies answers as a comparison with every entry does") {
  constexpr float kRadius = 0.9F;
  data::Random random(1);
  // Few values give many ties at the cuts, and repeats give leaves that cannot be cut.
  Matrix views =
      Matrix::NullaryExpr(700, 8, [&] { return 0.5F * static_cast<float>(random.below(4)); });
  views.middleRows(100, 80).rowwise() = views.row(0);
  const Matrix sketches = views.leftCols(6);
  oracle::CopyIndex index(kRadius);
  int copies = 0;
  for (Index row = 0; row < views.rows(); ++row) {
    const oracle::Print print{views.row(row), sketches.row(row)};
    const auto gaps = [&](const Matrix& all) {
      return (all.topRows(row).rowwise() - all.row(row)).rowwise().norm().eval();
    };
    const bool is_copy = (gaps(views).array() < kRadius).any();
    copies += is_copy ? 1 : 0;
    REQUIRE(index.has_copy(print) == is_copy);
    REQUIRE(index.has_copy(print, row / 2) ==
            (gaps(views).tail(row - row / 2).array() < kRadius).any());
    if (Vector sorted = gaps(sketches); row >= 2) {
      std::ranges::sort(sorted);
      REQUIRE(index.room(print.sketches, 2, 1.3F)[0] ==
              doctest::Approx(std::min(1.3F, sorted[1] / kRadius)));
    }
    index.add(print);
  }
  CHECK((copies > 150 && copies < 600));
}

TEST_SUITE_END();

}  // namespace faultline::tests
