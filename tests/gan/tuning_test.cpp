#include "gan/tuning.hpp"

#include <map>

#include "data/transforms.hpp"
#include "gan/fault_losses.hpp"
#include "gan/novelty_loss.hpp"
#include "gan/training.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/scores/probabilities.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// A model whose three logits are its three pixels times `gain`.
gan::TargetNetwork scaled_pixels(float gain) {
  oracle::Graph graph({3});
  graph.add_output("logits", oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {0}},
                                              {{3, 3}, {gain, 0, 0, 0, gain, 0, 0, 0, gain}}, {}));
  const oracle::NeuronGraph network(graph);
  return {oracle::TorchGraph(network.graph), network.layers};
}

/// On one image of class 0.
float loss_on(const std::shared_ptr<gan::LossTerm>& term, const Matrix& pixels,
              gan::Target target) {
  gan::GeneratedBatch generated(oracle::to_tensor(pixels, {3}), {0}, {target});
  return term->loss(generated).item().toFloat();
}

gan::Tuning tuned(const oracle::Graph& model, const gan::TuneOptions& options) {
  Monitor silent;
  return gan::tune(bars_generator(), bars(900), {.names = {"model"}, .graphs = {model}}, options,
                   silent, [](const auto&) {});
}

data::ImageSet samples_of(const gan::Generator& generator) {
  Random random(0);
  return generator.sample(2400, random);
}

/// Samples that the model gets wrong, though the referee accepts them as what was asked for.
int true_faults(const gan::Generator& generator) {
  const data::ImageSet samples = samples_of(generator);
  const Matrix answers = oracle::Session(weak_model(), "").run(data::to_planar(samples.images))[0];
  const auto verdicts = bars_generator().referee.assess(samples.images);
  int count = 0;
  for (Index row = 0; row < answers.rows(); ++row) {
    const int label = samples.labels[row];
    if (verdicts[row].accepted() && verdicts[row].label == label &&
        top_class(answers, row) != label)
      ++count;
  }
  return count;
}

}  // namespace

TEST_SUITE_BEGIN("gan");

TEST_CASE("each loss term has its hand-computed value") {
  gan::TargetNetworks one;
  one.push_back(scaled_pixels(1));
  const Matrix right{{4, 3, 1}};
  const Matrix wrong{{0, 9, 9}};
  // The margins are 1 to the best other class and 3 to the target's answer.
  CHECK(loss_on(gan::misclassification_loss(one), right, {.answer = 2}) ==
        doctest::Approx(0.75 * 2.5 + 0.25 * 4.5));
  CHECK(loss_on(gan::misclassification_loss(one), wrong, {.answer = 2}) == 0);
  CHECK(loss_on(gan::border_loss(one), right, {.answer = 2}) == doctest::Approx(0.75 + 0.25 * 3));
  CHECK(loss_on(gan::border_loss(one), wrong, {.answer = 2}) == doctest::Approx(0.75 * 9));
  CHECK(loss_on(gan::neuron_loss(one), right, {.neuron = 1}) ==
        doctest::Approx(0.8 - 2.0 / 3).epsilon(1e-3));
  CHECK(loss_on(gan::neuron_loss(one), right, {.neuron = 0}) == 0);
  CHECK(loss_on(gan::label_loss(one[0].network, Vector{{5, 0, 0}}), right, {}) == 4);
  const double log_sum = std::log(std::exp(4) + std::exp(3) + std::exp(1));
  CHECK(loss_on(gan::paper_misclassification_loss(one), right, {}) == doctest::Approx(4 - log_sum));
  CHECK(loss_on(gan::paper_neuron_loss(one), right, {.neuron = 2}) == doctest::Approx(log_sum - 1));

  gan::TargetNetworks two;
  two.push_back(scaled_pixels(1));
  two.push_back(scaled_pixels(-1));
  CHECK(loss_on(gan::disagreement_loss(two), right, {.model = 0}) == 4.5);
  CHECK(loss_on(gan::disagreement_loss(two), right, {.model = 1}) == 0.5);
  CHECK(loss_on(gan::misclassification_loss(two), right, {.model = 1, .answer = 2}) == 0);
}

TEST_CASE("shades are compared pixel by pixel, whatever the images' order") {
  const auto shade = [](const Matrix& pixels) {
    gan::GeneratedBatch generated(oracle::to_tensor(pixels, {2}), {0, 0}, {},
                                  oracle::to_tensor(Matrix{{0, 1}, {0, 0}}, {2}));
    return gan::shade_loss()->loss(generated).item().toFloat();
  };
  CHECK(shade(Matrix{{0, 0}, {0, 1}}) == 0);
  CHECK(shade(Matrix{{0.25, 0}, {0, 0.75}}) == doctest::Approx(12.5));
}

TEST_CASE("a step down the novelty term's gradient parts near duplicates") {
  const gan::GeneratorFile& file = bars_generator();
  Matrix pixels = data::to_planar(data::select(bars(4).images, std::vector<std::size_t>{0, 0}));
  pixels.row(1) = 0.9F * pixels.row(1) + 0.1F * data::to_planar(bars(4).images[3]);
  const auto room = [&](const at::Tensor& images) {
    gan::GeneratedBatch generated(images, {0, 0}, {});
    return gan::NoveltyLoss(file.referee, file.shape).loss(generated);
  };
  const at::Tensor images = oracle::to_tensor(pixels, {1, 12, 16}).requires_grad_();
  const at::Tensor before = room(images);
  before.backward();
  const at::Tensor& slope = images.grad();
  const float expected = 0.1F * slope.norm().item().toFloat();
  const at::Tensor after = room(images.sub(slope.div(slope.norm()), 0.1).clamp(0, 1));
  CHECK(before.sub(after).item().toFloat() == doctest::Approx(expected).epsilon(0.3).scale(0));
}

TEST_CASE("the prior gives every target equally often, and never the right answer") {
  const gan::TargetEncoding encoding{.models = 2, .classes = 4, .neurons = 5};
  Random random(0);
  Matrix latents = gan::sample_latents(6000, 3, random);
  std::map<std::pair<int, int>, int> counts;
  for (Index row = 0; row < latents.rows(); ++row) {
    latents(row, 2) = encoding.gene_for(row % 5);
    const gan::Target target = encoding.chosen_by(latents, row, 1);
    REQUIRE((target.neuron == row % 5 && target.answer != 1));
    ++counts[{target.model, target.answer}];
  }
  CHECK(counts.size() == 6);
  for (const auto& entry : counts) CHECK(std::abs(entry.second - 1000) < 120);
}

TEST_CASE("tuning gives more true faults, and its file comes back whole") {
  gan::GeneratorFile file = bars_generator();
  const gan::Tuning tuning = tuned(weak_model(), {.budget = {480}, .error_weight = 8});
  file.tuning = tuning;
  CHECK(true_faults(file.require_generator("")) >
        1.25 * true_faults(file.plain_generator("")) + 40);
  CHECK(tuning.curve_names.size() == 15);
  CHECK(tuning.curves(Eigen::last, 0) == 480);

  const Path path = scratch() / "gen.h5";
  gan::save_generator_file(file, path);
  const gan::GeneratorFile loaded = gan::load_generator_file(path);
  CHECK(samples_of(loaded.require_generator("")).images ==
        samples_of(file.require_generator("")).images);
  CHECK(samples_of(loaded.plain_generator("")).images ==
        samples_of(file.plain_generator("")).images);
  CHECK((loaded.tuning && loaded.tuning->curves == tuning.curves));
}

TEST_CASE("tuning keeps no generator whose Fréchet distance has more than doubled") {
  const data::HeldOutSplit images = data::hold_out(bars(900), 3, Random(0).fork("held out"));
  const gan::QualityMeter meter(bars_generator().referee, images, Random(0).fork("quality"));
  const double limit = 2 * meter.check(bars_generator().plain_generator("")).frechet;
  gan::TuneOptions options{.budget = {120}, .error_weight = 20};
  const gan::Tuning held = tuned(weak_model(), options);
  CHECK(held.steps > 0);
  CHECK(meter.check(held.generator).frechet <= limit);
  options.monitors_collapse = false;
  CHECK(meter.check(tuned(weak_model(), options).generator).frechet > limit);
}

TEST_CASE("a model with huge scores is tuned for as if they were log-odds") {
  oracle::Graph loud = weak_model();
  loud.replace_output(0, "logits", loud.affine(loud.outputs()[0].second, 1000, 0));
  const gan::Tuning tuning = tuned(loud, {.budget = {12}});
  CHECK(tuning.curve_names.at(8) == "error");
  CHECK(tuning.curves.col(8).maxCoeff() < 30);
}

TEST_CASE("the collapse monitor keeps the labels that an unbounded loss would lose") {
  gan::TuneOptions options{.budget = {120},
                           .acgan = {.generator_rate = 0.01},
                           .error_weight = 100,
                           .label_weight = 0,
                           .novelty_weight = 0,
                           .shade_weight = 0,
                           .variety_weight = 0,
                           .feature_weight = 0,
                           .paper_loss = true};
  const oracle::Graph model = trained_on(bars(300), 3, 40);
  const gan::Tuning watched = tuned(model, options);
  CHECK(watched.back_offs > 0);
  CHECK(watched.quality.samples.label_kept > 0.9);
  options.monitors_collapse = false;
  CHECK(tuned(model, options).quality.samples.label_kept < 0.6);
}

TEST_CASE(
    "tuning leaves out classes that the generator never saw, and marks itself unfinished when "
    "stopped") {
  Monitor silent;
  const gan::GeneratorFile file =
      gan::train(dataset_of(bars(60, {12, 16, 1}, 2)), {.budget = {8}, .latent = 4, .width = 8},
                 silent, [](const auto&) {});
  const gan::TargetModels targets{.names = {"model"}, .graphs = {weak_model()}};
  const auto fingerprint = [&](Monitor&& monitor) {
    return gan::tune(file, bars(90), targets, {.budget = {4}, .monitors_collapse = false}, monitor,
                     [](const auto&) {})
        .fingerprint;
  };
  struct Stopped : Monitor {
    [[nodiscard]] bool stop_requested() const override { return true; }
  };
  CHECK(fingerprint({}) == targets.fingerprint());
  CHECK(fingerprint(Stopped()) != targets.fingerprint());
}

TEST_CASE("targets are known by their weights and goal, not by their names or order") {
  const oracle::Graph other = trained_on(bars(60), 3, 1);
  const gan::TargetModels pair{gan::Goal::disagreement, {"a", "b"}, {weak_model(), other}};
  CHECK(
      pair.fingerprint() ==
      gan::TargetModels{gan::Goal::disagreement, {"c", "d"}, {other, weak_model()}}.fingerprint());
  CHECK(gan::TargetModels{.graphs = {other}}.fingerprint() !=
        gan::TargetModels{.graphs = {weak_model()}}.fingerprint());
  CHECK(gan::TargetModels{.graphs = {other}}.fingerprint() !=
        gan::TargetModels{.goal = gan::Goal::border, .graphs = {other}}.fingerprint());
}

TEST_SUITE_END();

}  // namespace faultline::tests
