#include "gan/training.hpp"

#include "data/results/findings.hpp"
#include "data/transforms.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/blends.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

double accepted_share(const data::Images& images) {
  const auto verdicts = bars_generator().referee.assess(images);
  return static_cast<double>(std::ranges::count_if(verdicts, &oracle::Verdict::accepted)) /
         static_cast<double>(verdicts.size());
}

data::Images samples_of(const gan::GeneratorFile& file) {
  Random random(0);
  return file.require_generator("gen.h5").sample(12, random).images;
}

gan::GeneratorFile briefly_trained(const data::Dataset& dataset, gan::TrainOptions options,
                                   Monitor&& monitor = {}) {
  options.budget.count = 12;
  options.latent = 4;
  options.width = 8;
  return gan::train(dataset, options, monitor, [](const auto&) {});
}

}  // namespace

TEST_SUITE_BEGIN("gan");

TEST_CASE("an independent classifier sees the classes that the generator was asked for") {
  Random random(0);
  const data::ImageSet samples = bars_generator().require_generator("gen.h5").sample(300, random);
  const oracle::Session independent(trained_on(bars(600, {12, 16, 1}, 3, 7)), "lenet");
  CHECK(oracle::accuracy(independent.run(data::to_planar(samples.images))[0], samples.labels) >
        0.9);
  CHECK(bars_generator().quality.classes.size() == 3);
}

TEST_CASE("the referee accepts fresh real images, and not noise, blanks or blends") {
  const data::ImageSet fresh = bars(300, {12, 16, 1}, 3, 9);
  CHECK(accepted_share(fresh.images) > 0.8);
  const auto verdicts = bars_generator().referee.assess(fresh.images);
  CHECK(std::ranges::equal(verdicts, fresh.labels, [](const oracle::Verdict& verdict, int label) {
    return !verdict.accepted() || verdict.label == label;
  }));
  data::Images blends = fresh.images;
  data::Images noise = fresh.images;
  Random random(0);
  for (std::size_t at = 0; at < noise.pixels.size(); ++at) {
    noise.pixels[at] = random.below(256);
    blends.pixels[at] = std::max(
        blends.pixels[at], fresh.images.pixels[(at + noise.shape.size()) % noise.pixels.size()]);
  }
  CHECK(accepted_share(noise) == 0);
  CHECK(accepted_share(data::Images::blank(noise.shape, 1)) == 0);
  CHECK(accepted_share(blends) < 0.25);
}

TEST_CASE("blends of two classes and fragments have even targets, and the rest keep theirs") {
  const std::vector<int> labels{0, 0, 1, 2, 0, 1, 2, 1, 0, 2, 1, 0};
  Matrix pixels(12, 16);
  for (Index row = 0; row < 12; ++row) pixels.row(row).fill(static_cast<float>(row) / 12);
  Random random(0);
  const oracle::SoftBatch batch =
      oracle::with_blends(oracle::to_tensor(pixels, {1, 4, 4}), labels, 3, 0.5, random);
  const Matrix targets = oracle::to_matrix(batch.targets);
  // Each of the first six meets the image before it, and the first two meet their own class.
  for (Index row = 0; row < 12; ++row)
    CHECK(targets(row, labels[row]) == doctest::Approx(row >= 2 && row < 6 ? 1.0 / 3 : 1));
  CHECK(targets.rowwise().sum().isOnes());
  const Matrix shown = oracle::to_matrix(batch.pixels);
  CHECK(shown.row(3).isConstant(2.5F / 12));
  CHECK(shown.row(2).maxCoeff() - shown.row(2).minCoeff() > 0.9F / 12);
  CHECK(shown.bottomRows(6) == pixels.bottomRows(6));
}

TEST_CASE("the judge is unsure of images that are half of one class and half of another") {
  const data::ImageSet fresh = bars(300, {12, 16, 1}, 3, 9);
  data::Images halves = fresh.images;
  for (std::size_t row = 1; row < fresh.count(); ++row)
    std::ranges::copy(fresh.images[row - 1].pixels.first(96), halves.writable(row).begin());
  const auto sure = [](const data::Images& images) {
    const Matrix answers = bars_generator().referee.judge.look(images).log_probabilities;
    return (answers.rowwise().maxCoeff().array() > std::log(0.9F)).count();
  };
  CHECK(sure(fresh.images) > 240);
  CHECK(sure(halves) < 60);
}

TEST_CASE("a finished generator is trained further, under the same referee") {
  Monitor silent;
  const gan::GeneratorFile& start = bars_generator();
  const gan::GeneratorFile further = gan::train(
      dataset_of(bars(900)), {.budget = {16}, .seed = 5}, silent, [](const auto&) {}, &start);
  CHECK(further.steps == start.steps + 16);
  CHECK(further.referee.judge.onnx() == start.referee.judge.onnx());
  CHECK(further.quality.samples.label_kept > 0.9);
  CHECK(further.history.figures.col(0) ==
        Vector::LinSpaced(9, static_cast<float>(start.steps), static_cast<float>(further.steps)));
  const Matrix change = data::to_planar(samples_of(further)) - data::to_planar(samples_of(start));
  CHECK((change.cwiseAbs().mean() > 0 && change.cwiseAbs().mean() < 0.05));
}

TEST_CASE("the prior widens until precision meets recall, unless labels are lost first") {
  // Their sum is fixed, so their harmonic mean is greatest where they are equal.
  const auto fitted = [](double equal_at, double labels_lost_per_step) {
    return gan::best_spread([&](float spread) {
      return gan::Fidelity{.label_kept = 0.8 - labels_lost_per_step * (spread - 1.05) / 0.05,
                           .precision = 0.7 - (spread - equal_at),
                           .recall = 0.7 + (spread - equal_at)};
    });
  };
  CHECK(fitted(1.21, 0) == 1.2F);
  CHECK(fitted(1.3, 0.012) == 1.15F);
  CHECK(fitted(0.9, 0) == 1.05F);
  CHECK(fitted(1.3, 0.04) == 1.05F);
  CHECK(fitted(1.5, 0) == 1.35F);
}

TEST_CASE("held-out images are of every class, and none is trained on") {
  const auto [train, held_out] = data::hold_out(bars(90), 3, Random(0));
  CHECK(train.count() == 72);
  for (const auto& rows : held_out.rows_by_class(3)) CHECK(rows.size() == 6);
  for (std::size_t row = 0; row < held_out.count(); ++row)
    CHECK(std::ranges::search(train.images.pixels, held_out.images[row].pixels).empty());
}

TEST_CASE("a referee holds no training image, not even of a rare class or of a video") {
  data::ImageSet pictures = data::sample_of(example_images(), 200, Random(0));
  for (int& label : pictures.labels) label %= 2;
  pictures.labels[0] = 2;
  const data::ImageSet video = as_frames(pictures, 12, 2);
  const oracle::CnnReferee referee =
      briefly_trained(dataset_of(video), {.referee_only = true}).referee;
  const Matrix embeddings =
      referee.pixel_distance.embeddings(referee.pixel_distance.crops(pictures.images));
  const float nearest_other =
      oracle::quantile(oracle::kth_distances(embeddings, embeddings, 2), 0.1);
  for (const oracle::CnnReferee::RealClass& stored : referee.real)
    CHECK(oracle::kth_distances(stored.embeddings, embeddings, 1).minCoeff() >
          0.5F * nearest_other);
}

TEST_CASE("a generator file comes back whole") {
  const Path path = scratch() / "gen.h5";
  const gan::GeneratorFile made = briefly_trained(dataset_of(bars(60)), {});
  gan::save_generator_file(made, path);
  const gan::GeneratorFile loaded = gan::load_generator_file(path);
  CHECK(samples_of(loaded) == samples_of(made));
  CHECK(loaded.quality.classes.at(2).variety == made.quality.classes.at(2).variety);
  CHECK(std::ranges::equal(loaded.referee.assess(bars(50).images),
                           made.referee.assess(bars(50).images), [](const auto& a, const auto& b) {
                             return a.confidence == b.confidence &&
                                    a.knn_distance.pixels == b.knn_distance.pixels &&
                                    a.accepted() == b.accepted();
                           }));
  CHECK_HAS(error_of([&] { data::load_findings(path); }), "not a faultline findings file");
}

TEST_CASE("training takes any shape, scales large images, and repeats with its seed") {
  for (const auto& [given, generated] :
       {std::pair(data::ImageShape{5, 9, 3}, data::ImageShape{5, 9, 3}),
        {{33, 21, 1}, {33, 21, 1}},
        {{128, 96, 3}, {64, 48, 3}}}) {
    const data::Dataset dataset = dataset_of(bars(40, given, 2), 2);
    const gan::GeneratorFile file =
        briefly_trained(dataset, {.acgan = {.batch = 8, .augment = true}});
    CHECK(samples_of(file).shape == generated);
    CHECK_HAS(file.warnings().at(0), "Too little data");
  }
  const data::Dataset dataset = dataset_of(bars(60));
  const data::Images first = samples_of(briefly_trained(dataset, {}));
  CHECK(first == samples_of(briefly_trained(dataset, {.acgan = {.checkpoint_seconds = 0}})));
  CHECK(first != samples_of(briefly_trained(dataset, {.seed = 1})));
  CHECK_HAS(error_of([] { gan::require_trainable(dataset_of(bars(9))); }),
            "9 training images are too few");
}

TEST_CASE("a generator that generates one picture per class is reported as collapsed") {
  const gan::GeneratorFile& file = bars_generator();
  oracle::Graph graph({4});
  oracle::Weight kernel{{4, 192}, std::vector<float>(192)};
  for (const std::uint8_t pixel : bars(3).images.pixels)
    kernel.values.push_back(static_cast<float>(pixel) / 255);
  graph.add_output(
      "pixels",
      graph.add({.op = oracle::Op::dense,
                 .inputs = {0},
                 .weights = {kernel.transposed({1, 0}), oracle::Weight::filled({192}, 0)}}));
  const data::HeldOutSplit images = data::hold_out(bars(900), 3, Random(0));
  const gan::Quality quality =
      gan::QualityMeter(file.referee, images, Random(0))
          .quality({contents(saved(graph)), file.shape, 3, {0, 1, 2}, "stuck"});
  CHECK(quality.samples.label_kept == 1);
  CHECK_HAS(gan::quality_warnings(quality, file.referee.calibration, {"a", "b", "c"}).at(0),
            "Collapse: the generator shows little of the real variety of classes a, b, c");
}

TEST_CASE("a stopped training returns what it has") {
  struct StopsInGenerator : Monitor {
    void progress(const std::string& stage, double done, const std::string& /*detail*/) override {
      stop = stop || (stage == "generator" && done >= 0.5);
    }
    [[nodiscard]] bool stop_requested() const override { return stop; }
    bool stop = false;
  };
  CHECK(briefly_trained(dataset_of(bars(60)), {}, StopsInGenerator()).steps == 6);
}

TEST_SUITE_END();

}  // namespace faultline::tests
