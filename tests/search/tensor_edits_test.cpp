#include "search/tensor_edits.hpp"

#include "data/edit_ranges.hpp"
#include "data/formats/picture.hpp"
#include "data/transforms.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "search/weaknesses/weaknesses.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// In shades.
Eigen::ArrayXXf on_device_less_on_cpu(const data::Images& images,
                                      const std::vector<data::Edits>& edits,
                                      const std::vector<data::Edits>& edits_on_cpu) {
  return 255 * (oracle::to_matrix(search::TensorEdits(images.shape).edited(images, edits)) -
                data::to_planar(data::edited(images, edits_on_cpu)))
                   .array();
}

/// On the device it has room for three images, and answers each with its first shade.
struct Cramped final : oracle::Classifier {
  [[nodiscard]] std::string name() const override { return "cramped"; }
  [[nodiscard]] Matrix log_probabilities(data::ImageView images) const override {
    return Matrix::Zero(static_cast<Index>(images.count()), 3);
  }
  [[nodiscard]] oracle::TensorAnswers tensor_answers(data::ImageShape /*shape*/) const override {
    return [](const at::Tensor& pixels, std::span<const int> /*labels*/) {
      TORCH_CHECK_WITH(OutOfMemoryError, pixels.size(0) <= 3, "no memory");
      std::vector<oracle::Answer> answers;
      for (const Matrix rows = oracle::to_matrix(pixels); const float shade : rows.col(0))
        answers.push_back({data::to_pixel(255 * shade)});
      return answers;
    };
  }
};

}  // namespace

TEST_SUITE_BEGIN("search");

TEST_CASE("edits on the device are OpenCV's, but for rounding") {
  const data::Images picture =
      data::decode_picture(contents(source_file("tests/stored/pretrained/picture.png")), "");
  Random random(0);
  for (const data::ImageShape shape : {data::ImageShape{30, 41, 3}, {28, 21, 1}}) {
    const data::EditRanges ranges = data::chosen_ranges(data::usual_ranges(shape), "all,noise=0");
    std::vector<data::Edits> edits;
    // Each alone, then three at once, and some of those after a learned one.
    for (std::size_t i = 0; i < ranges.size() + 30; ++i) {
      data::Edits& own = edits.emplace_back(data::Edits{.seed = static_cast<std::uint32_t>(i)});
      for (int left = i < ranges.size() ? 1 : 3; left > 0; --left)
        ranges[i < ranges.size() ? i : random.below(ranges.size())].set_share(
            random.uniform(0.6F, 1), own);
      if (i >= ranges.size() + 20)
        own.learned = data::LearnedEdit::of(
            RowVector::NullaryExpr(data::kFieldValues, [&] { return random.uniform(-1, 1); }));
    }
    const data::Images images =
        data::select(data::converted(picture, shape), std::vector<std::size_t>(edits.size()));
    const Eigen::ArrayXXf errors = on_device_less_on_cpu(images, edits, edits).abs();
    const Eigen::ArrayXXf changes =
        on_device_less_on_cpu(images, edits, std::vector<data::Edits>(edits.size())).abs();
    for (Index row = 0; row < errors.rows(); ++row) {
      CAPTURE(row);
      CHECK(changes.row(row).maxCoeff() > 2);
      // OpenCV rounds the places of a move to a 32nd of a pixel.
      const bool moves = edits[row].has_moves() || !edits[row].learned.is_empty();
      CHECK(errors.row(row).maxCoeff() < (moves ? 12 : 1.5));
      CHECK(errors.row(row).mean() < (moves ? 1 : 0.05));
    }
  }
}

TEST_CASE("noise on the device has its deviation, and a grain that goes by the seed alone") {
  data::Images grey = data::Images::blank({40, 40, 3}, 3);
  std::ranges::fill(grey.pixels, 128);
  std::vector<data::Edits> edits{{.seed = 1}, {.seed = 2}, {.seed = 1}};
  for (data::Edits& own : edits) own[data::Edit::noise] = 10;
  const Eigen::ArrayXXf grains = on_device_less_on_cpu(grey, edits, std::vector<data::Edits>(3));
  CHECK(std::sqrt(grains.row(0).square().mean()) == doctest::Approx(25.5).epsilon(0.04));
  CHECK((grains.row(0) == grains.row(2)).all());
  CHECK(std::abs((grains.row(0) * grains.row(1)).mean()) < 0.05 * 25.5 * 25.5);
}

TEST_CASE("a batch that does not fit the device is halved, and held-out images stay off it") {
  data::ImageSet images = bars(90);
  for (std::size_t row = 0; row < images.count(); ++row)
    images.images.writable(row)[0] = static_cast<std::uint8_t>(100 + row);
  const Cramped model;
  search::Runner runner({&model, &model}, images);
  runner.edit_on_device();
  const search::WeaknessSetup setup{
      .runner = runner,
      .rows = data::all_rows(images.count()),
      .ranges = {{data::Edit::blur, 0.01F}},  // Too little to change a pixel.
      .queries = 60};
  Monitor silent;
  search::HeldOut owner(setup);
  search::Trials trials(setup, owner.search_set(), silent);
  Random random(0);
  const search::Rule rule{.edits = {{0}}};
  std::vector<search::Trial> searched = trials.draw(rule, 30, random);
  trials.run(searched);
  const std::vector<search::Trial> held_out =
      owner.confirm(trials, std::array{search::Claim{{1, 0}, rule}}, random).at(0).held_out;
  CHECK((searched.size() > 6 && held_out.size() > 6));
  for (const search::Trial& trial : searched) CHECK(trial.answers[1] == 100 + trial.row);
  for (const search::Trial& trial : held_out) CHECK(trial.answers[1] < 3);
}

TEST_CASE("a search with its edits on the device confirms the weakness that the CPU's does") {
  const data::Dataset dataset = dataset_of(example_images(), 10);
  const std::vector<oracle::Model> models =
      oracle::load_models({oracle::card_for(source_file("examples/original.onnx")),
                           oracle::card_for(blind_to_hazy_trousers())},
                          dataset, oracle::Purpose::testing);
  const data::ImageShape shape = dataset.shape();
  REQUIRE((models[0].tensor_answers(shape) && models[1].tensor_answers(shape)));
  search::Runner runner({models.data(), &models[1]}, dataset.measuring());
  const search::WeaknessSetup setup{
      .runner = runner,
      .rows = data::all_rows(dataset.measuring().count()),
      .ranges = data::chosen_ranges(data::usual_ranges(shape), "haze,blur,rotate,cover"),
      .queries = 15'000,
      .embed = [](data::ImageView some) { return data::to_planar(some); }};
  Monitor silent;
  const auto first_weakness = [&] {
    search::HeldOut held_out(setup);
    search::NamedSearch searching(setup, held_out, silent);
    searching.run();
    return searching.result().confirmed.at(0);
  };
  const search::MeasuredClaim on_cpu = first_weakness();
  runner.edit_on_device();
  const search::MeasuredClaim on_device = first_weakness();
  CHECK(on_cpu.rule.classes == std::vector{1});
  CHECK(on_device.rule == on_cpu.rule);
  CHECK(on_device.counts.drop() == doctest::Approx(on_cpu.counts.drop()).epsilon(0.05));
}

TEST_SUITE_END();

}  // namespace faultline::tests
