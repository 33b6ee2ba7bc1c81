#include <numbers>

#include "oracle/coverage/criteria.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/training/architectures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using oracle::CoverageCriterion;
using oracle::NeuronScaling;
using oracle::Op;

/// On pixels (a, b): hidden units relu(a), relu(b) and relu(a - b), whose first two are the logits.
oracle::NeuronGraph two_pixel_network() {
  oracle::Graph graph({1, 1, 2});
  const oracle::Value hidden =
      graph.apply(Op::relu, oracle::weighted(graph, {.op = Op::dense, .inputs = {graph.flatten(0)}},
                                             {{3, 2}, {255, 0, 0, 255, 255, -255}}, {}));
  graph.add_output("logits", oracle::weighted(graph, {.op = Op::dense, .inputs = {hidden}},
                                              {{2, 3}, {1, 0, 0, 0, 1, 0}}, {}));
  return oracle::NeuronGraph(graph);
}

data::Images pixel_pairs(std::vector<std::uint8_t> pixels) {
  return {{1, 2, 1}, std::move(pixels)};
}

std::vector<Index> layer_sizes(const oracle::Graph& graph) {
  std::vector<Index> sizes;
  for (const oracle::NeuronLayer& layer : oracle::NeuronGraph(graph).layers)
    sizes.push_back(layer.size);
  return sizes;
}

}  // namespace

TEST_SUITE_BEGIN("oracle");

TEST_CASE("LeNet-1 has DeepXplore's 52 neurons") {
  CHECK(layer_sizes(oracle::make_classifier("lenet1", {28, 28, 1}, 10, Random(0))) ==
        std::vector<Index>{4, 4, 12, 12, 10, 10});
}

TEST_CASE("each scaling gives a channel its hand-computed value") {
  // On pixels (1, 3) the channels are (1, 3), (-3, -9) and (2, 6).
  oracle::Graph graph({1, 1, 2});
  const oracle::Value channels = oracle::weighted(graph, {.op = Op::conv, .inputs = {0}},
                                                  {{3, 1, 1, 1}, {255, -765, 510}}, {});
  graph.add_output("logits",
                   oracle::weighted(graph, {.op = Op::dense, .inputs = {graph.flatten(channels)}},
                                    oracle::Weight::filled({2, 6}, 1), {}));
  for (const auto& [scaling, expected] : {std::pair(NeuronScaling::fuzzgan, RowVector{{0, 1, 0.5}}),
                                          {NeuronScaling::deepxplore, RowVector{{11, 3, 13}} / 15},
                                          {NeuronScaling::adapt, RowVector{{0.8, 0, 1}}}}) {
    const oracle::Activations seen =
        oracle::Probe(oracle::NeuronGraph(graph), scaling, "").read(pixel_pairs({1, 3}));
    CHECK(seen.means.leftCols(3).isApprox(RowVector{{2, -6, 4}}));
    CHECK(seen.scaled.leftCols(3).isApprox(expected));
    CHECK_MESSAGE(seen.scaled.rightCols(4).isZero(), "equal values are never active");
  }
}

TEST_CASE("the neuron criteria match a count by hand") {
  const oracle::Probe probe(two_pixel_network(), NeuronScaling::adapt, "");
  // The hidden units' ranges are 10..50, 20..60 and 0..30.
  const oracle::Profile profile(probe.layers(), probe.read(pixel_pairs({50, 20, 10, 60})));
  oracle::Coverage coverage(profile, {.threshold = 0.6F, .sections = 4, .top_k = 1});
  const oracle::NeuronLayer& hidden = probe.layers().at(0);
  CHECK(coverage.share(CoverageCriterion::nc) == 0);
  // The hidden units are (15, 45, 0), (5, 70, 0) and (60, 25, 35).
  coverage.add(probe.read(pixel_pairs({15, 45, 5, 70})));
  CHECK(coverage.share(CoverageCriterion::nc, hidden) == doctest::Approx(1.0 / 3));
  coverage.add(probe.read(pixel_pairs({60, 25})));
  CHECK(coverage.share(CoverageCriterion::nc, hidden) == doctest::Approx(2.0 / 3));
  CHECK(coverage.share(CoverageCriterion::nc) == doctest::Approx(6.0 / 7));
  CHECK(coverage.share(CoverageCriterion::kmnc, hidden) == doctest::Approx(4.0 / 12));
  CHECK(coverage.share(CoverageCriterion::nbc, hidden) == doctest::Approx(4.0 / 6));
  CHECK(coverage.share(CoverageCriterion::snac, hidden) == 1);
  CHECK(coverage.covering_images() == std::vector<std::size_t>{0, 2});
  CHECK(coverage.share(CoverageCriterion::tknc, hidden) == doctest::Approx(2.0 / 3));

  oracle::Coverage of_training(profile, {.sections = 4});
  of_training.add(probe.read(pixel_pairs({50, 20, 10, 60})));
  CHECK(of_training.share(CoverageCriterion::nbc) == 0);
  CHECK_MESSAGE(of_training.share(CoverageCriterion::kmnc) == 0.5,
                "a range's end is in its last section");
}

TEST_CASE("surprise matches a sum by hand") {
  // The second neuron is constant in class 0, so it is left out of the densities.
  const oracle::Surprise surprise(Matrix{{0, 1}, {2, 1}, {10, 1}, {14, 4}}, std::vector{0, 0, 1, 1},
                                  3);
  const Matrix traces{{3, 1}, {14, 0}, {5, 5}};
  const std::vector predictions{0, 1, 2};
  const Vector distances = surprise.distance(traces, predictions);
  CHECK(distances[0] == doctest::Approx(1.0 / 8));
  CHECK(distances[1] == doctest::Approx(4 / std::hypot(12, 3)));
  const double variance = 2 * std::pow(2, -2.0 / 5);
  const double density = (std::exp(-9 / (2 * variance)) + std::exp(-1 / (2 * variance))) / 2 /
                         std::sqrt(2 * std::numbers::pi * variance);
  const Vector likelihoods = surprise.likelihood(traces, predictions);
  CHECK(likelihoods[0] == doctest::Approx(-std::log(density)));
  CHECK((std::isinf(distances[2]) && std::isinf(likelihoods[2])));
}

TEST_CASE("with no more images than neurons, the likelihood takes each neuron by itself") {
  const oracle::Surprise surprise(Matrix{{0, 0}, {2, 2}}, std::vector{0, 0}, 1);
  const double variance = 2 * std::pow(2, -2.0 / 6);
  // The point lies off the images' line, 2 from each.
  const double density = std::exp(-4 / (2 * variance)) / (2 * std::numbers::pi * variance);
  CHECK(surprise.likelihood(Matrix{{2, 0}}, std::vector{0})[0] ==
        doctest::Approx(-std::log(density)));
}

TEST_CASE("surprise coverage counts buckets within fixed bounds") {
  const oracle::Probe probe(two_pixel_network(), NeuronScaling::adapt, "");
  // The traces (10, 20, 0) and (20, 10, 10) lie 17.3 apart.
  const oracle::Profile profile(probe.layers(), probe.read(pixel_pairs({10, 20, 20, 10})));
  oracle::Coverage coverage(profile, {.sections = 4});
  // These lie 1, 2, 20 and 200 from the first: in buckets 1, 1 and 3, and out of bounds.
  coverage.add(probe.read(pixel_pairs({10, 21, 10, 22, 10, 40, 10, 220})));
  CHECK(coverage.share(CoverageCriterion::dsc) == 0.5);
  CHECK(coverage.share(CoverageCriterion::lsc) == 0);
}

TEST_CASE("coverage does not depend on the order or the batches, and never falls") {
  const data::ImageSet set = bars(300);
  const oracle::Probe probe(
      oracle::NeuronGraph(oracle::make_classifier("resnet20", set.images.shape, 3, Random(1))),
      NeuronScaling::fuzzgan, "");
  const oracle::Profile profile(probe.layers(), probe.read(set.images.view().slice(0, 200)));
  const oracle::Activations all = probe.read(set.images.view().slice(200, 100));
  oracle::Coverage at_once(profile, {});
  at_once.add(all);
  oracle::Coverage backwards(profile, {});
  for (Index row = 99; row >= 0; --row) {
    const double before = backwards.share(CoverageCriterion::kmnc);
    backwards.add({all.means.row(row), all.scaled.row(row), {all.predictions[row]}});
    CHECK(backwards.share(CoverageCriterion::kmnc) >= before);
  }
  for (const CoverageCriterion criterion :
       {CoverageCriterion::nc, CoverageCriterion::kmnc, CoverageCriterion::nbc,
        CoverageCriterion::snac, CoverageCriterion::tknc}) {
    CHECK(backwards.share(criterion) == at_once.share(criterion));
    CHECK(at_once.share(criterion) > 0);
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
