#include <cmath>

#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/criteria/criterion.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/referee/duplicate_index.hpp"
#include "oracle/referee/pixel_distance.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/intervals.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/fit.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

using doctest::Approx;

TEST_SUITE_BEGIN("oracle");

TEST_CASE("scores of probabilities match hand-computed values") {
  const Matrix scores = oracle::log_softmax(Matrix{{0, std::log(3.0F)}, {1000, 1000}});
  CHECK(std::exp(scores(0, 1)) == Approx(0.75));
  CHECK(oracle::margin(scores, 0, 0) == Approx(-std::log(3)));
  CHECK_FALSE(oracle::top_class_criterion().judge(scores, 0, 0).is_tie);
  CHECK(oracle::top_class_criterion().judge(scores, 1, 0).is_tie);
  CHECK(oracle::cross_entropy(scores, std::vector{0, 1}) == Approx(std::log(8) / 2));
  CHECK(oracle::brier_score(scores, std::vector{0, 1}) == Approx((1.125 + 0.5) / 2));
}

TEST_CASE("flips count a tie as its first class, and McNemar's test is exact") {
  const std::vector labels{0, 0, 0, 0};
  const oracle::Criterion& top = oracle::top_class_criterion();
  const oracle::Flips flips =
      oracle::count_flips(top.judge_all(Matrix{{1, 0, 0}, {0, 1, 0}, {0, 1, 0}, {1, 1, 0}}, labels),
                          top.judge_all(Matrix{{1, 0, 0}, {1, 0, 0}, {0, 0, 1}, {0, 0, 1}}, labels),
                          labels, data::DuplicateGroups::none(4));
  CHECK(std::tuple(flips.only_first_wrong, flips.only_second_wrong, flips.both_wrong_differently,
                   flips.ties) == std::tuple(1, 1, 1, 1));
  CHECK(oracle::Flips::of(differences(8, 2, 50)).p_value() == Approx(2.0 * (1 + 10 + 45) / 1024));
  CHECK(oracle::Flips{}.p_value() == 1);
}

TEST_CASE("equal models on repeated frames are told apart no more often than the test's level") {
  constexpr int kPictures = 60;
  constexpr int kFrames = 20;
  int by_picture = 0;
  int by_image = 0;
  for (int draw = 0; draw < 100; ++draw) {
    Random random(draw);
    const data::ImageSet video = as_frames(data::sample_of(example_images(), kPictures, random),
                                           kFrames, random.uniform(0, 12), draw);
    // Each model is wrong on a fifth of the pictures, and on a few single frames.
    std::array<Matrix, 2> answers;
    for (Matrix& own : answers) {
      own = Matrix::Zero(Index{kPictures} * kFrames, 10);
      bool is_wrong = false;
      for (Index row = 0; row < own.rows(); ++row) {
        if (row % kFrames == 0) is_wrong = random.uniform() < 0.2F;
        own(row, (video.labels[row] + (is_wrong || random.uniform() < 0.005F ? 1 : 0)) % 10) = 1;
      }
    }
    const auto parts = [&](const data::DuplicateGroups& groups) {
      const oracle::Criterion& top = oracle::top_class_criterion();
      return oracle::count_flips(top.judge_all(answers[0], video.labels),
                                 top.judge_all(answers[1], video.labels), video.labels, groups)
                         .p_value() < oracle::kSignificance
                 ? 1
                 : 0;
    };
    by_picture += parts(data::DuplicateGroups::of(video.images));
    by_image += parts(data::DuplicateGroups::none(video.count()));
  }
  MESSAGE("Told apart by picture: ", by_picture, ", and by image: ", by_image);
  CHECK(by_picture <= 5);
  CHECK(by_image > 30);
}

TEST_CASE("a paired interval covers the true difference 95 times in 100") {
  // With no gains, one end is Wilson's; with no differences at all, it is z^2 / (n + z^2).
  CHECK(oracle::paired_interval(30, 0, 40, 0.05).high ==
        Approx(oracle::share_interval(30, 40).high));
  CHECK(oracle::paired_interval(0, 0, 50, 0.05).high == Approx(3.8415 / 53.8415).epsilon(1e-4));
  constexpr int kDraws = 2000;
  Random random(0);
  double least = 1;
  for (const int images : {20, 75, 600}) {
    for (const auto& [loss, gain] : {std::pair(0.02F, 0.02F), {0.3F, 0.1F}, {0.9F, 0.01F}}) {
      int covered = 0;
      for (int draw = 0; draw < kDraws; ++draw) {
        double lost = 0;
        double gained = 0;
        for (int image = 0; image < images; ++image) {
          const float chance = random.uniform();
          lost += chance < loss ? 1 : 0;
          gained += chance > 1 - gain ? 1 : 0;
        }
        const auto [drop, low, high] = oracle::paired_interval(lost, gained, images, 0.05);
        covered += low <= loss - gain && loss - gain <= high ? 1 : 0;
      }
      least = std::min(least, 1.0 * covered / kDraws);
    }
  }
  MESSAGE("The least coverage: ", least);
  CHECK(least == Approx(0.95).epsilon(0.01));
}

TEST_CASE("precision counts points within a third neighbour's reach") {
  const Matrix cloud{{0}, {1}, {2}, {3}};
  CHECK(oracle::kth_distances(Matrix{{0.25F}}, cloud, 2)[0] == Approx(0.75));
  CHECK(oracle::share_inside(Matrix{{-2.9F}, {5.9F}, {6.1F}, {-4}}, cloud) == 0.5);
}

TEST_CASE("a shifted image is a near duplicate, and an image of another class is not") {
  data::Images textures = data::Images::blank({16, 16, 3}, 100);
  Random random(0);
  for (std::uint8_t& pixel : textures.pixels) pixel = random.below(256);
  for (const data::Images& images : {bars(300, {16, 16, 1}).images, textures}) {
    const auto pixel_distance = oracle::PixelDistance::learn(images, random);
    for (std::size_t row = 0; row < 20; ++row) {
      oracle::DuplicateIndex index(pixel_distance.radius());
      const auto crop_of = [&](std::size_t at) { return pixel_distance.crops(images[at]); };
      index.add(pixel_distance.embeddings(crop_of(row)).row(0), row);
      const data::Images shifted = data::posed(
          images[row], std::vector<data::Pose>{{.shift_x = 1.0F / 16, .shift_y = -1.0F / 16}});
      CHECK(index.has_duplicate(pixel_distance.shifted_crops(shifted), crop_of));
      CHECK(pixel_distance.between(shifted, images[row]) <= pixel_distance.radius());
      if (images.shape.channels == 3) continue;
      CHECK(pixel_distance.nearest(shifted, images).at(0) == row);
      CHECK_FALSE(index.has_duplicate(pixel_distance.shifted_crops(images[row + 1]), crop_of));
      CHECK(pixel_distance.between(images[row + 1], images[row]) > pixel_distance.radius());
    }
  }
}

TEST_CASE("the duplicate radius is what a quarter of real images have to their nearest neighbour") {
  const data::Images images = bars(200).images;
  const auto pixel_distance = oracle::PixelDistance::learn(images, Random(0));
  const Matrix crops = pixel_distance.crops(images);
  int close = 0;
  for (Index row = 0; row < crops.rows(); ++row) {
    close +=
        ((crops.rowwise() - crops.row(row)).rowwise().norm().array() <= pixel_distance.radius())
                    .count() > 1
            ? 1
            : 0;
  }
  CHECK(std::abs(close - 50) <= 2);
}

TEST_CASE("fitting learns, repeats with its seed, and prunes") {
  const oracle::Graph graph = trained_on(bars(300));
  const data::ImageSet fresh = bars(200, {12, 16, 1}, 3, 1);
  const auto logits = [&](const oracle::Graph& trained) {
    return oracle::Session(trained, "lenet").run(data::to_planar(fresh.images))[0];
  };
  CHECK(oracle::accuracy(logits(graph), fresh.labels) > 0.97);
  CHECK(logits(trained_on(bars(300))) == logits(graph));
  Monitor silent;
  const oracle::Graph pruned =
      oracle::fit(graph, fresh, {.budget = {5}, .prune = 0.5F}, Random(0), silent).graph;
  const std::vector<float>& kernel = pruned.nodes().at(1).weights.at(0).values;
  CHECK(std::ranges::count(kernel, 0.0F) == 75);
}

TEST_SUITE_END();

}  // namespace faultline::tests
