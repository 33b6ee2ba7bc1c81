#include "core/random.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "oracle/scores/neighbours.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("oracle");

TEST_CASE("the index of near duplicates answers as a comparison with every entry does") {
  constexpr float kRadius = 0.9F;
  Random random(1);
  // Few values give many ties and repeats.
  Matrix crops =
      Matrix::NullaryExpr(700, 8, [&] { return 0.5F * static_cast<float>(random.below(4)); });
  crops.middleRows(100, 80).rowwise() = crops.row(0);
  const Matrix embeddings = crops.leftCols(6);
  oracle::DuplicateIndex index(kRadius);
  // Rows need not follow each other, since an index may hold one class of many.
  const auto crop_of = [&](std::size_t row) {
    return Matrix(crops.row(static_cast<Index>(row / 3)));
  };
  int copies = 0;
  for (Index row = 0; row < crops.rows(); ++row) {
    const oracle::Fingerprints shifted{crops.row(row), embeddings.row(row)};
    const auto gaps = [&](const Matrix& all) {
      return (all.topRows(row).rowwise() - all.row(row)).rowwise().norm().eval();
    };
    const bool is_copy = (gaps(crops).array() < kRadius).any();
    copies += is_copy ? 1 : 0;
    REQUIRE(index.has_duplicate(shifted, crop_of) == is_copy);
    REQUIRE(index.has_duplicate(shifted, crop_of, 3 * (row / 2)) ==
            (gaps(crops).tail(row - row / 2).array() < kRadius).any());
    if (row > 0) {
      REQUIRE(index.distance_to(shifted.embeddings.row(0), 1.3F) ==
              doctest::Approx(std::min(1.3F, gaps(embeddings).minCoeff() / kRadius)));
    }
    index.add(embeddings.row(row), 3 * row + 1);
  }
  CHECK((copies > 150 && copies < 600));
}

TEST_CASE("without crops, the embeddings decide") {
  oracle::DuplicateIndex index(1);
  index.add(Matrix{{3, 4}}.row(0), 0);
  const auto is_copy = [&](const Matrix& point) {
    return index.has_duplicate({.embeddings = point}, [](std::size_t /*row*/) -> Matrix {
      throw std::logic_error("a crop was asked for");
    });
  };
  CHECK(is_copy(Matrix{{3.6F, 4.7F}}));
  CHECK_FALSE(is_copy(Matrix{{3.7F, 4.8F}}));
}

TEST_CASE("a table of embeddings finds exactly those in reach, however fine or coarse its codes") {
  Random random(2);
  for (const Index size : {3, 16, 20, 48}) {
    const Matrix entries = Matrix::NullaryExpr(1000, size, [&] { return random.normal(); });
    // The finest codes wrap around many times.
    for (const float radius : {0.01F, 1.0F, 3.0F, 100.0F}) {
      oracle::EmbeddingTable table(radius);
      for (const auto entry : entries.rowwise()) table.add(entry);
      for (int trial = 0; trial < 10; ++trial) {
        const RowVector point = RowVector::NullaryExpr(size, [&] { return random.normal(); });
        const auto nearest = oracle::least_rows((entries.rowwise() - point).rowwise().norm(), 6);
        const float limit =
            (entries({nearest[4], nearest[5]}, Eigen::all).rowwise() - point).squaredNorm() / 2;
        std::vector<std::size_t> visited;
        table.search(point, limit, [&](Index entry, float) {
          visited.push_back(entry);
          return limit;
        });
        CHECK(std::ranges::is_permutation(visited, std::span(nearest).first(5)));
      }
    }
  }
}

TEST_CASE("the least rows after a surcharge are found without asking for every surcharge") {
  Random random(4);
  const Vector values = Vector::NullaryExpr(200, [&] { return random.normal(); });
  const Vector surcharges =
      Vector::NullaryExpr(200, [&] { return std::max(0.0F, random.normal()); });
  for (const std::size_t count : {0, 1, 20, 300}) {
    std::size_t asked = 0;
    CHECK(oracle::least_rows(values, count, [&](std::span<const std::size_t> waiting) {
            CHECK(waiting.size() == 200 - asked++);
            return surcharges[static_cast<Index>(waiting[0])];
          }) == oracle::least_rows(values + surcharges, count));
    CHECK(asked <= 5 * count);
  }
}

TEST_CASE("images that are two pixels high have a likeness") {
  Random random(3);
  data::Images strips = data::Images::blank({2, 16, 1}, 50);
  for (std::uint8_t& pixel : strips.pixels) pixel = random.below(256);
  CHECK(oracle::PixelDistance::learn(strips, random).crops(strips).cols() == 32);
}

TEST_SUITE_END();

}  // namespace faultline::tests
