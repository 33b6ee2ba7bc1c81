#include "core/context.hpp"
#include "data/formats/npy.hpp"
#include "data/transforms.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/detection/label_map.hpp"
#include "oracle/detection/scoring.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/session.hpp"
#include "oracle/models/output_mapping.hpp"
#include "oracle/models/subject_network.hpp"
#include "oracle/scores/probabilities.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

using oracle::Graph;
using oracle::Op;
using oracle::Value;

constexpr data::ImageShape kColour{12, 16, 3};

oracle::Shape planes() { return {3, 12, 16}; }

/// The class shows in the angle of the bar only where the colours are read rightly: each channel
/// holds a bar of another class, over a background of its own.
const data::Dataset& colour_data() {
  static const data::Dataset dataset = [] {
    const data::ImageSet grey = bars(602);
    data::ImageSet set{{kColour, {}}, {grey.labels.begin(), grey.labels.end() - 2}};
    Random random(0);
    for (std::size_t i = 0; i < set.labels.size(); ++i) {
      const std::array<std::size_t, 3> sources{i, random.below(602), random.below(602)};
      for (std::size_t at = 0; at < kColour.size(); ++at)
        set.images.pixels.push_back(60 + grey.images[sources.at(at % 3)].pixels[at / 3] / 4);
    }
    // As in real data, some labels are wrong, so that blind confidence has a price.
    for (std::size_t i = 0; i < set.labels.size(); i += 13) set.labels[i] = (set.labels[i] + 1) % 3;
    return dataset_of(set);
  }();
  return dataset;
}

const Graph& core() {
  static const Graph graph = trained_on(colour_data().training(), 3, 400);
  return graph;
}

Value unchanged(Graph& /*graph*/, Value x) { return x; }

/// The core network, behind a stage that undoes some preprocessing and before one that disguises
/// its logits.
Path disguised(const oracle::Shape& input, const Stage& before, const Stage& after = unchanged) {
  Graph graph(input);
  graph.add_output("y", after(graph, graph.append(core(), before(graph, Graph::kInput),
                                                  core().outputs()[0].second)));
  return saved(graph);
}

Stage times_matrix(const Matrix& matrix, std::vector<float> bias = {}) {
  bias.resize(matrix.rows());
  return [=](Graph& graph, Value x) {
    return oracle::weighted(
        graph, {.op = Op::dense, .inputs = {x}},
        {{matrix.rows(), matrix.cols()}, {matrix.data(), matrix.data() + matrix.size()}},
        oracle::Weight{{matrix.rows()}, bias});
  };
}

Stage ending_in(Op op) {
  return [op](Graph& graph, Value x) { return graph.apply(op, x); };
}

oracle::Model detected(const Path& path, const data::Dataset& dataset = colour_data()) {
  return oracle::load_models({oracle::card_for(path)}, dataset)[0];
}

Path card_of(const Path& model, const std::string& lines) {
  return written(model.parent_path() / "card.ini", "path = model.onnx\n" + lines);
}

/// The model, its graph and the card that it writes must all answer as the core does.
void check_recovered(const oracle::Model& model, float tolerance = 2e-3F) {
  const data::ImageView images = colour_data().training().images.view().slice(0, 50);
  const Matrix pixels = data::to_planar(images);
  const Matrix expected =
      oracle::log_softmax(oracle::Session(core(), "core").run(pixels)[0]).array().exp();
  const auto error = [&](const Matrix& log_probabilities) {
    return (log_probabilities.array().exp() - expected.array()).abs().mean();
  };
  CHECK(error(model.log_probabilities(images)) < tolerance);
  CHECK(error(oracle::log_softmax(oracle::Session(model.graph(kColour), "graph").run(pixels)[0])) <
        tolerance);
  const Path card = scratch() / "again.ini";
  model.save_card(card);
  const oracle::Model again = oracle::load_models({oracle::card_for(card)},
                                                  dataset_of({data::Images::blank(kColour, 1), {}}),
                                                  oracle::Purpose::predicting)[0];
  CHECK(again.log_probabilities(images) == model.log_probabilities(images));
}

}  // namespace

TEST_SUITE_BEGIN("oracle");

TEST_CASE("range, mean, deviation, channel order and layout are found from the data") {
  const auto per_channel = [](Graph& graph, Op op, Value x, std::vector<float> values) {
    return graph.combine(op, x, graph.constant({{3, 1, 1}, std::move(values)}));
  };
  const Stage from_bgr = [](Graph& graph, Value x) {
    return oracle::weighted(graph, {.op = Op::conv, .inputs = {graph.transpose(x, {2, 0, 1})}},
                            {{3, 3, 1, 1}, {0, 0, 0.5F, 0, 0.5F, 0, 0.5F, 0, 0}},
                            oracle::Weight::filled({3}, 0.5F));
  };
  const std::vector<std::tuple<std::string, oracle::Layout, Path>> cases{
      {"x/255", oracle::Layout::nchw, disguised(planes(), unchanged)},
      {"x/255", oracle::Layout::flat_chw, disguised({576}, unchanged)},
      {"0..255", oracle::Layout::nchw,
       disguised(planes(), [](Graph& graph, Value x) { return graph.affine(x, 1.0F / 255, 0); })},
      {"(x/255 - 0.5) / 0.5, BGR", oracle::Layout::nhwc, disguised({12, 16, 3}, from_bgr)},
      {"(x/255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]", oracle::Layout::nchw,
       disguised(planes(), [&](Graph& graph, Value x) {
         return per_channel(graph, Op::add,
                            per_channel(graph, Op::multiply, x, {0.229F, 0.224F, 0.225F}),
                            {0.485F, 0.456F, 0.406F});
       })}};
  for (const auto& [scaling, layout, path] : cases) {
    const oracle::Model model = detected(path);
    CHECK(model.scaling.describe() == scaling);
    CHECK(model.form.layout == layout);
    check_recovered(model);
  }
}

TEST_CASE("a card's per-pixel mean is subtracted, and kept when the card is written again") {
  oracle::Weight mean = oracle::Weight::filled(planes(), 0);
  Random random(0);
  for (float& value : mean.values) value = random.uniform();
  const Path path = disguised(planes(), [&](Graph& graph, Value x) {
    return graph.combine(Op::add, x, graph.constant(mean));
  });
  written(path.parent_path() / "mean.npy", data::encode_npy({mean.values.data(), {3, 12, 16}}));
  check_recovered(detected(card_of(path, "pixel_mean = mean.npy")));
}

TEST_CASE("a model of another input size gets resized images, and says so") {
  const oracle::Model model = detected(disguised({3, 48, 64}, [](Graph& graph, Value x) {
    return graph.add(
        {.op = Op::average_pool, .inputs = {x}, .window = {.size = {4, 4}, .stride = {4, 4}}});
  }));
  CHECK_HAS(model.notes.at(0), "48x64");
  check_recovered(model, 0.08F);
}

TEST_CASE("logits, probabilities and log-probabilities give the same answers") {
  const Path softmax = disguised(planes(), unchanged, ending_in(Op::softmax));
  for (const auto& [kind, path] :
       {std::pair(oracle::OutputKind::probabilities, softmax),
        {oracle::OutputKind::probabilities, card_of(softmax, "outputs = logits")},
        {oracle::OutputKind::log_probabilities,
         disguised(planes(), unchanged, ending_in(Op::log_softmax))}}) {
    const oracle::Model model = detected(path);
    CHECK(model.mapping.kind == kind);
    CHECK(model.warnings.size() == (path.extension() == ".ini" ? 1 : 0));
    check_recovered(model);
  }
}

TEST_CASE("one sigmoid output is two classes") {
  const data::Dataset pair = dataset_of(bars(200, {12, 16, 1}, 2), 2);
  Graph graph = trained_on(pair.training(), 2);
  const Matrix logits =
      oracle::Session(graph, "both").run(data::to_planar(pair.training().images))[0];
  graph.replace_output(
      0, "p",
      graph.apply(Op::sigmoid, times_matrix(Matrix{{-1, 1}})(graph, graph.outputs()[0].second)));
  const Matrix read = detected(saved(graph), pair).log_probabilities(pair.training().images);
  CHECK((read.array().exp() - oracle::log_softmax(logits).array().exp()).abs().maxCoeff() < 1e-5F);
}

TEST_CASE("a background class, another class order and a second output are found") {
  const oracle::Model background =
      detected(disguised(planes(), unchanged,
                         times_matrix(Matrix{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, {-50})));
  CHECK(background.mapping.columns == std::vector{1, 2, 3});
  check_recovered(background);
  const Path swapped =
      disguised(planes(), unchanged, times_matrix(Matrix{{1, 0, 0}, {0, 0, 1}, {0, 1, 0}}));
  CHECK_HAS(detected(swapped).warnings.at(0), "outputs 0, 2, 1");
  check_recovered(detected(swapped));
  CHECK_HAS(error_of([&] { detected(card_of(swapped, "labels = 0, 1, 2")); }), "near chance");

  Graph graph = core();
  const Value logits = graph.outputs()[0].second;
  graph.replace_output(0, "box", times_matrix(Matrix::Ones(3, 3))(graph, logits));
  graph.add_output("scores", logits);
  CHECK(detected(saved(graph)).mapping.output == 1);
  check_recovered(detected(saved(graph)));
}

TEST_CASE("a model that takes one class for another keeps its label order") {
  std::vector<int> labels;
  Matrix scores = Matrix::Zero(200, 10);
  for (int row = 0; row < 200; ++row)
    scores(row, labels.emplace_back(row % 10) == 3 ? 8 : row % 10) = 1;
  CHECK(oracle::OutputMapping{
      .columns = oracle::find_label_map(scores, labels, data::numbered_classes(10), {})}
            .is_identity());
}

TEST_CASE("a weak model with its classes in text order is mapped whole") {
  const std::vector<int> text_order{0, 1, 4, 5, 6, 7, 8, 9, 10, 11, 2, 3};
  std::vector<int> labels;
  Matrix scores = Matrix::Zero(120, 12);
  for (int row = 0; row < 120; ++row)
    scores(row, labels.emplace_back(row % 12) < 6 ? text_order[row % 12] : 0) = 1;
  CHECK(oracle::find_label_map(scores, labels, data::numbered_classes(12), {}) == text_order);
}

TEST_CASE("set-up mistakes are errors that name the cause") {
  const Path plain = disguised(planes(), unchanged);
  CHECK_HAS(error_of([&] { detected(card_of(plain, "mean = 40")); }), "with x/255. Check the card");
  CHECK_HAS(error_of([&] {
              detected(disguised(planes(), unchanged, times_matrix(Matrix::Zero(3, 3), {1, 2, 3})));
            }),
            "near chance");
  CHECK_HAS(
      error_of([&] { detected(disguised(planes(), unchanged, times_matrix(Matrix::Ones(7, 3)))); }),
      "7 classes, but bars has 3");
  CHECK_HAS(error_of([&] {
              detected(disguised(planes(), unchanged, times_matrix(Matrix::Constant(3, 3, NAN))));
            }),
            "NaN");
  for (const auto& [lines, cause] :
       {std::pair("std = 0", "line 2: \"0\" is not a valid value for std"),
        {"mean = 0,5", "decimal point"},
        {"rnage = 1", "no key \"rnage\""},
        {"labels = 0, 0, 1", "a different output"},
        {"layout = nhwc", "does not fit the card's"},
        {"command = true", "either `path` or `command`"}}) {
    CHECK_HAS(error_of([card = card_of(plain, lines)] { detected(card); }), cause);
  }
}

TEST_CASE("images that are inverted are named as such") {
  const Path inverting =
      disguised(planes(), [](Graph& graph, Value x) { return graph.affine(x, -1, 1); });
  CHECK_HAS(error_of([&] { detected(inverting); }), "the images are inverted");
}

TEST_CASE("a command that dies, hangs or talks nonsense gives a clear error") {
  for (const auto& [command, cause] :
       {std::pair("exit 3", "ended with status 3"),
        {"sleep 60", "no answer within 0.3 seconds"},
        {"echo loading; sleep 60", "answered \"loading\""},
        {"echo '{\"shape\": [1, 1000000000]}'; sleep 60", "not {\"shape\""},
        {"kill -9 $$", "signal 9"}}) {
    const Path card =
        written(scratch() / "child.ini", "timeout = 0.3\ncommand = " + std::string(command));
    CHECK_HAS(error_of([&] { detected(card); }), cause);
  }
}

TEST_CASE("BGR is chosen for a clear lead, and not for a chance one") {
  const auto chooses_bgr = [](double accuracy, double loss) {
    const Matrix answers = Matrix::Zero(1000, 2);
    std::vector<oracle::Attempt> attempts{
        {.log_probabilities = answers, .accuracy = 0.917, .loss = 0.3, .brier = 0.3},
        {.scaling = {.bgr = true},
         .log_probabilities = answers,
         .accuracy = accuracy,
         .loss = loss,
         .brier = loss}};
    oracle::keep_best(attempts, false);
    return attempts[0].scaling.bgr;
  };
  CHECK_FALSE(chooses_bgr(0.923, 0.29));
  CHECK(chooses_bgr(0.94, 0.29));
  CHECK(chooses_bgr(0.923, 0.2));
}

TEST_CASE("a margin counts the outputs that are no class of the data") {
  const Subject subject{"three outputs",
                        [](const Batch&) { return std::vector<float>{1, 7, 4, 6, 2, 5}; }};
  constexpr data::ImageShape kTiny{2, 2, 1};
  oracle::Model model;
  model.network = oracle::subject_network(subject, kTiny);
  model.form = oracle::InputForm::of(oracle::Layout::nhwc, kTiny);
  model.mapping.columns = {2, 0};
  const data::Images images = data::Images::blank(kTiny, 2);
  const std::vector<oracle::Answer> answers = model.answers(images, std::array{0, 1});
  CHECK((answers.at(0).label == kNoAnswer && answers[0].margin == -3));
  CHECK((answers.at(1).label == 1 && answers[1].margin == 1));
  model.mapping.ignores_other_outputs = true;
  CHECK(model.answers(images, std::array{0, 1}).at(0).margin == doctest::Approx(3));
}

TEST_CASE("the guesses for a large input race, and find its scaling in few passes") {
  constexpr int kTimes = 16;
  const data::ImageShape large{kTimes * kColour.height, kTimes * kColour.width, 3};
  const oracle::Session session(core(), "core");
  const std::vector<oracle::Scaling> scalings{
      {}, {.range = 255}, {.range = 255, .mean = {103.939F, 116.779F, 123.68F}, .bgr = true}};
  for (const oracle::Scaling& scaling : scalings) {
    std::atomic<std::size_t> passes = 0;
    // It undoes the scaling, and takes one pixel of each block.
    const auto network = [&](std::span<const float> values) {
      Matrix rows(values.size() / large.size(), kColour.size());
      for (Index at = 0; at < rows.size(); ++at) {
        const Index plane = at / static_cast<Index>(kColour.area());
        const Index channel = scaling.bgr ? 2 - plane % 3 : plane % 3;
        const Index line = (plane - plane % 3 + channel) * large.height +
                           at / kColour.width % kColour.height * kTimes + kTimes / 2;
        const float value = values[line * large.width + at % kColour.width * kTimes + kTimes / 2];
        rows.data()[at] = (value + scaling.mean[channel % scaling.mean.size()]) / scaling.range;
      }
      passes += rows.rows();
      const Matrix scores = session.run(rows)[0];
      return std::vector(scores.data(), scores.data() + scores.size());
    };
    const Subject subject{.name = "large",
                          .is_thread_safe = true,
                          .input = {3, large.height, large.width},
                          .network = network};
    const oracle::Model model = oracle::load_models(
        {{.source = "large", .path = "large", .subject = &subject}}, colour_data())[0];
    CHECK(model.scaling.describe() == scaling.describe());
    CHECK(passes < 600);
  }
}

TEST_SUITE_END();

}  // namespace faultline::tests
