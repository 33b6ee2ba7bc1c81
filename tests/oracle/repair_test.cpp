#include <set>

#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "oracle/gradients/attacks.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/repair/lineage.hpp"
#include "oracle/repair/measures.hpp"
#include "oracle/repair/repair.hpp"
#include "oracle/scores/effects.hpp"
#include "oracle/selection/selector.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using doctest::Approx;
using Rows = std::vector<std::size_t>;

/// Of two pixels a and b, the logits are 0 and 3a - 4b.
oracle::Graph linear_model() {
  oracle::Graph graph({1, 1, 2});
  graph.add_output("logits", graph.add({.op = oracle::Op::dense,
                                        .inputs = {graph.flatten(oracle::Graph::kInput)},
                                        .weights = {{{2, 2}, {0, 0, 3, -4}}, {{2}, {0, 0}}}}));
  return graph;
}

/// Two models on `bars`: the first errs on class 0, and the second, as confidently, on the others.
oracle::Answered complementary(std::size_t count, std::uint64_t seed) {
  oracle::Answered answered{bars(count, {12, 16, 1}, 3, seed), {}};
  Random random(seed);
  answered.answers.assign(2, Matrix::Constant(static_cast<Index>(count), 3, -5));
  for (Index row = 0; row < answered.answers[0].rows(); ++row) {
    const int label = answered.set.labels[row];
    answered.answers[label == 0 ? 1 : 0](row, label) = 0;
    answered.answers[label == 0 ? 0 : 1](row, static_cast<Index>(label + 1 + random.below(2)) % 3) =
        0;
  }
  return answered;
}

}  // namespace

TEST_SUITE_BEGIN("oracle");

TEST_CASE("RobOT's measures match values worked out by hand") {
  // At (0.8, 0.6) both classes have probability 1/2, so the loss's gradient is (1.5, -2).
  const data::ImageSet set{{{1, 2, 1}, {204, 153, 204, 153}}, {0, 0}};
  const data::Images seeds{{1, 2, 1}, {153, 153, 0, 0}};
  const Matrix measures = oracle::measures_of(oracle::Gradients(linear_model()), set, seeds, 0.3F);
  CHECK(measures(0, 0) == Approx(0.3 * 3.5 - 0.2 * 1.5));
  CHECK(measures(1, 0) == Approx(0.3 * 3.5));
  CHECK(measures(0, 1) == Approx(0.3 * 2.5));
  CHECK(measures(0, 2) == Approx(std::log(2)));
  CHECK(measures(0, 3) == Approx(0.5));
}

TEST_CASE("PGD on a linear model ends in the worst corner, inside the pixels' range") {
  oracle::Attack attack = oracle::Attack::pgd(0.2F);
  attack.steps = 13;
  const data::ImageSet set{{{1, 2, 1}, {100, 100, 250, 10}}, {1, 0}};
  CHECK(attack.on(oracle::Gradients(linear_model()), set, Random(0)).pixels ==
        std::vector<std::uint8_t>{49, 151, 255, 0});
}

TEST_CASE("selections take both ends, every section, or the top") {
  const Vector values{{5, 18, 5.1F, 21, 5.2F, 10, 5.3F, 14}};
  const auto rows = [&](oracle::Selection selection, std::size_t count) {
    return oracle::selected_rows(values, selection, count, Random(0));
  };
  CHECK(rows(oracle::Selection::be_st, 4) == Rows{0, 1, 2, 3});
  CHECK(rows(oracle::Selection::deepgini, 3) == Rows{1, 3, 7});
  // The sections are 4 wide, and hold four values, one, one and two.
  const Rows spread = rows(oracle::Selection::km_st, 6);
  CHECK(std::ranges::includes(spread, Rows{1, 3, 5, 7}));
  CHECK(std::set(spread.begin(), spread.end()).size() == 6);
  CHECK(rows(oracle::Selection::km_st, 99).size() == 8);
  CHECK(oracle::selected_rows(Vector::Ones(5), oracle::Selection::km_st, 3, Random(0)).size() == 3);
}

TEST_CASE("a repair revives dead units, and keeps what was pruned") {
  oracle::Graph graph = weak_model();
  const auto conv = static_cast<oracle::Value>(
      std::ranges::find(graph.nodes(), oracle::Op::conv, &oracle::Node::op) -
      graph.nodes().begin());
  std::vector<float>& kernel = graph.weight_values(conv, 0);
  for (std::size_t i = 0; i < kernel.size(); i += 2) kernel[i] = 0;
  graph.weight_values(conv, 1)[0] = -100;
  oracle::Graph revived = oracle::with_dead_units_revived(graph, bars(30).images, Random(0));
  CHECK(revived.weight_values(conv, 1)[0] > 0);
  CHECK(revived.weight_values(conv, 0).back() == kernel.back());

  Monitor silent;
  oracle::Repaired repaired =
      oracle::repair(graph, {bars(90), bars(30)}, {}, 0, {.budget = {20}}, Random(0), silent);
  CHECK(repaired.steps == 20);
  CHECK(
      std::ranges::equal(repaired.graph.weight_values(conv, 0), kernel,
                         [](float now, float then) { return then == 0 ? now == 0 : now != then; }));
}

TEST_CASE("relatives and near duplicates never sit on both sides of a split") {
  data::ImageSet set = bars(200);
  const oracle::PixelDistance pixel_distance =
      oracle::PixelDistance::learn(bars(3000).images, Random(0));
  std::vector<oracle::Lineage> lineages(set.count());
  for (int row = 0; row < 200; ++row) lineages[row] = {set.labels[row], {}, row / 12};
  data::append(set, set.select(Rows(10, 0)));
  for (int copy = 0; copy < 10; ++copy) lineages.push_back({set.labels[0], {}, 100 + copy});
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const auto [training, validation, held_out] =
        oracle::split_by_lineage(set.images, lineages, pixel_distance, Random(seed));
    CHECK((training.size() > 145 && training.size() < 170));
    CHECK((!validation.empty() && !held_out.empty()));
    for (const std::size_t row : training) {
      CHECK(std::ranges::none_of(held_out, [&](std::size_t other) {
        return lineages[row] == lineages[other] ||
               std::ranges::equal(set.images[row].pixels, set.images[other].pixels);
      }));
    }
  }
}

TEST_CASE("statistics of repeated runs match SciPy's") {
  const std::vector<double> a{10, 12, 17};
  const std::vector<double> b{8, 10, 9, 7};
  const auto [mean, low, high] = oracle::mean_interval(a);
  CHECK(mean == Approx(13));
  CHECK(high == Approx(21.956686));
  CHECK(oracle::welch_p_value(a, b).value_or(0) == Approx(0.1538523));
  CHECK(oracle::superiority(a, b) == Approx(11.5 / 12));
  CHECK_FALSE(oracle::welch_p_value(std::vector{1.0, 1.0}, std::vector{2.0, 2.0}));
}

TEST_CASE("a forest learns a threshold, and a broken one is refused") {
  Random random(0);
  const Matrix features = Matrix::NullaryExpr(300, 4, [&] { return random.uniform(); });
  std::vector<int> targets;
  for (const float value : features.col(2)) targets.push_back(value > 0.5F ? 2 : 0);
  const oracle::Forest forest = oracle::Forest::grow(features, targets, 3, random);
  const Matrix probes{{0.5F, 0.5F, 0.1F, 0.5F}, {0.5F, 0.5F, 0.9F, 0.5F}};
  const Matrix votes = forest.votes(probes);
  CHECK((votes(0, 0) > 0.9F && votes(1, 2) > 0.9F && votes.col(1).isZero()));
  CHECK(votes == oracle::Forest::grow(features, targets, 3, random).votes(probes));

  data::Hdf5Writer file;
  forest.save(file);
  const std::string bytes = file.bytes();
  CHECK(oracle::Forest::load({"f.h5", bytes}, 4, 3).votes(probes) == votes);
  CHECK_HAS(error_of([&] { oracle::Forest::load({"f.h5", bytes}, 2, 3); }), "forest is broken");
  CHECK_HAS(error_of([&] { oracle::Forest::load({"f.h5", bytes}, 4, 2); }), "forest is broken");
}

TEST_CASE("a selector learns from the image which of two equally sure models to trust") {
  const oracle::Answered unseen = complementary(90, 1);
  for (const auto target : {oracle::Selector::Target::model, oracle::Selector::Target::label}) {
    const Matrix chosen =
        oracle::Selector::learn(complementary(300, 0), oracle::Selector::Features::image, target,
                                {0, 1}, Random(0))
            .choose(unseen.set.images, unseen.answers);
    int right = 0;
    for (Index row = 0; row < chosen.rows(); ++row)
      right += top_class(chosen, row) == unseen.set.labels[row] ? 1 : 0;
    CHECK(right >= 87);
  }
}

TEST_CASE("the learning rate follows the size of the weights, and falls with depth") {
  const auto rate_for = [](int layers) {
    oracle::Graph graph({2});
    oracle::Value top = oracle::Graph::kInput;
    for (int layer = 0; layer < layers; ++layer)
      top = oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {top}},
                             oracle::Weight::filled({2, 2}, -0.1F), {});
    return 1000 * oracle::usual_learning_rate(graph);
  };
  CHECK(rate_for(2) == Approx(3));
  CHECK(rate_for(20) == Approx(3.0 / 8));
}

TEST_SUITE_END();

}  // namespace faultline::tests
