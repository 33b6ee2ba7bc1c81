#include "gan/editor_training.hpp"

#include <numeric>

#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "data/transforms.hpp"
#include "gan/field_editing.hpp"
#include "gan/generator.hpp"
#include "gan/generator_file.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/training/architectures.hpp"
#include "oracle/training/layers.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// One field, with this value at each place from -1 to 1 across and down.
data::LearnedEdit in_field(data::Field field, const std::function<float(float, float)>& value) {
  RowVector values = RowVector::Zero(data::kFieldValues);
  for (int at = 0; at < data::kFieldArea; ++at) {
    const int row = at / data::kFieldSide;
    values[static_cast<int>(field) * data::kFieldArea + at] = value(
        static_cast<float>(at % data::kFieldSide) / 3.5F - 1, static_cast<float>(row) / 3.5F - 1);
  }
  return data::LearnedEdit::of(values);
}

data::LearnedEdit everywhere(data::Field field, float value) {
  return in_field(field, [=](float, float) { return value; });
}

data::Images after(const data::LearnedEdit& edit, data::Images image) {
  data::apply(edit, image.shape, image.pixels);
  return image;
}

/// A hash of both networks, after a training that is aimed at so many untrained models.
std::string hash_of_editor(data::ImageShape shape, int models, const gan::EditorOptions& options,
                           Monitor&& monitor = {}) {
  gan::TargetModels targets;
  for (int model = 0; model < models; ++model)
    targets.graphs.push_back(oracle::make_classifier("lenet1", shape, 3, Random(model)));
  const gan::TrainedEditor trained = gan::train_editor(bars(100, shape), data::numbered_classes(3),
                                                       targets, nullptr, options, monitor);
  return sha256_of_text(trained.editor.onnx() + trained.discriminator);
}

constexpr data::ImageShape kSmallGrey{28, 28, 1};

}  // namespace

TEST_SUITE_BEGIN("gan");

TEST_CASE("learned edits change pixels as computed by hand") {
  using enum data::Field;
  using Pixels = std::vector<std::uint8_t>;
  const data::Images grey{{1, 2, 1}, {40, 102}};
  CHECK(after({}, grey) == grey);
  CHECK(after(everywhere(exposure, 1), grey).pixels == Pixels{98, 251});  // 2^1.3 is 2.462.
  CHECK(after(everywhere(lift, -1), grey).pixels == Pixels{0, 51});
  CHECK(after(everywhere(midtones, 1), grey).pixels == Pixels{64, 145});
  CHECK(after(everywhere(thickness, 1), grey).pixels == Pixels{102, 102});
  CHECK(after(everywhere(warmth, 1), {{1, 1, 3}, {100, 100, 100}}).pixels == Pixels{120, 100, 80});
  data::Images dot = data::Images::blank({1, 25, 1}, 1);
  dot.pixels[10] = 200;
  CHECK(after(everywhere(across, 1), dot).pixels[11] == 200);
}

TEST_CASE("the edits that are trained are the edits that are applied, at any size") {
  Random random(1);
  for (const data::ImageShape shape : {data::ImageShape{28, 28, 1}, {20, 33, 3}, {130, 96, 3}}) {
    const data::Images image = bars(1, shape).images;
    RowVector values = RowVector::Zero(data::kFieldValues);
    data::Fields kept(shape.channels == 3 ? 10 : 7);
    std::iota(kept.begin(), kept.end(), 0);
    for (float& value : values.head(std::ssize(kept) * data::kFieldArea))
      value = random.uniform(-0.8F, 0.8F);
    const auto edit = data::LearnedEdit::of(values);
    const Matrix trained = oracle::to_matrix(gan::edited_by_fields(
        oracle::to_tensor(data::to_planar(image), oracle::planar_shape(shape)),
        oracle::to_tensor(edit.values(), {data::kFieldCount, data::kFieldSide, data::kFieldSide}),
        kept));
    CHECK((trained - data::to_planar(image)).cwiseAbs().maxCoeff() > 0.1);
    CHECK((trained - data::to_planar(after(edit, image))).cwiseAbs().mean() < 0.003);
  }
}

TEST_CASE("a learned edit is put into words by what it does, and where") {
  using enum data::Field;
  const auto words = [](data::Field field, const auto& value) {
    return data::describe(std::array{in_field(field, value)});
  };
  CHECK(words(exposure, [](float x, float y) { return -(x * x + y * y) / 2; }) ==
        "darkens the edges and corners");
  CHECK(words(lift, [](float x, float) { return std::max(0.0F, -x); }) ==
        "brightens the left side");
  CHECK(words(exposure, [](float x, float y) { return y > 0 ? 0 : x * y * (x < 0 ? 0.9F : 1); }) ==
        "darkens the top right but brightens the top left");
  CHECK(words(sharpness, [](float, float) { return -0.7F; }) == "blurs the picture");
  CHECK(words(across, [](float, float y) { return std::sin(7 * y); }) ==
        "warps the picture sideways");
}

TEST_CASE("an editor's latent vector changes its edit, and its file gives the same edits") {
  Monitor quiet;
  const data::ImageSet real = bars(120);
  const gan::TrainedEditor trained =
      gan::train_editor(real, data::numbered_classes(3), {}, nullptr, {.budget = {20}}, quiet);
  CHECK(trained.health.latent_effect > 0.5);
  CHECK_FALSE(trained.health.trouble());
  const Path file = scratch() / "editor.h5";
  gan::save_editor_file(trained, file);
  const auto sampled = [&](const gan::Editor& editor, std::uint64_t seed) {
    Random random(seed);
    return editor.sample(real, random).images;
  };
  const std::optional<gan::TrainedEditor> loaded = gan::load_editor(file);
  CHECK((loaded && sampled(loaded->editor, 1) == sampled(trained.editor, 1)));
  CHECK(sampled(trained.editor, 2) != sampled(trained.editor, 1));
  CHECK_HAS(error_of([&] { gan::load_generator_file(file); }), "only an editor");
}

TEST_CASE("an editor is the same, bit for bit, on one thread and on three") {
  const int usual_threads = thread_count();
  for (const data::ImageShape shape : {kSmallGrey, {66, 72, 3}}) {
    for (const auto& [models, has_all_terms] : {std::pair(0, true), {1, false}, {2, true}}) {
      const gan::EditorOptions options{
          .budget = {3}, .uses_discriminator = has_all_terms, .uses_coverage = has_all_terms};
      oracle::use_threads(1);
      const std::string on_one = hash_of_editor(shape, models, options);
      oracle::use_threads(3);
      CHECK(hash_of_editor(shape, models, options) == on_one);
      CHECK(thread_count() == 3);
    }
  }
  oracle::use_threads(usual_threads);
}

TEST_CASE("the last of three ranks trains the editor that one rank does") {
  struct LastRank final : ranks::Transport {
    [[nodiscard]] int index() const override { return 2; }
    [[nodiscard]] int count() const override { return 3; }
    std::vector<std::string> gather(std::string_view own) override {
      return std::vector(3, std::string(own));
    }
    void add_up(std::span<float> /*values*/) override {}
  };
  const std::string alone = hash_of_editor(kSmallGrey, 2, {.budget = {3}});
  ranks::join(std::make_unique<LastRank>());
  CHECK(hash_of_editor(kSmallGrey, 2, {.budget = {3}}) == alone);
  ranks::leave();
}

TEST_CASE("a resumed training gives the editor of an unbroken one") {
  struct StopsHalfway final : Monitor {
    void progress(const std::string& /*stage*/, double done,
                  const std::string& /*detail*/) override {
      is_halfway = done >= 0.5;
    }
    [[nodiscard]] bool stop_requested() const override { return is_halfway; }
    bool is_halfway = false;
  };
  const std::string unbroken = hash_of_editor(kSmallGrey, 2, {.budget = {6}});
  const gan::EditorOptions options{.budget = {6}, .journal = {scratch() / "journal", 60}};
  CHECK(hash_of_editor(kSmallGrey, 2, options, StopsHalfway()) != unbroken);
  CHECK(options.journal.number("steps") == 4);
  CHECK(hash_of_editor(kSmallGrey, 2, options) == unbroken);
}

TEST_CASE("an editor without a discriminator is stored without one, and can get one later") {
  Monitor quiet;
  const auto trained_from = [&](const gan::TrainedEditor* start, bool uses_discriminator) {
    return gan::train_editor(bars(60), data::numbered_classes(3), {}, start,
                             {.budget = {2}, .uses_discriminator = uses_discriminator}, quiet);
  };
  const Path file = scratch() / "editor.h5";
  gan::save_editor_file(trained_from(nullptr, false), file);
  const std::optional<gan::TrainedEditor> loaded = gan::load_editor(file);
  CHECK((loaded && loaded->discriminator.empty()));
  CHECK((loaded && !trained_from(&*loaded, true).discriminator.empty()));
}

TEST_CASE("an editor that saturates or ignores its latent vector is found out") {
  const gan::EditorLayout layout{1, 3};
  const auto trouble_with = [&](float factor, float offset) {
    oracle::Graph graph = layout.make_network(Random(0));
    graph.replace_output(0, "waves", graph.affine(graph.outputs()[0].second, factor, offset));
    return gan::health_of({oracle::to_onnx(graph), layout, "test"}, bars(60), Random(0))
        .trouble()
        .value_or("none");
  };
  CHECK(trouble_with(1, 0) == "none");
  CHECK_HAS(trouble_with(200, 0), "saturated");
  CHECK_HAS(trouble_with(1e-9F, 0.1F), "collapsed");
}

TEST_SUITE_END();

}  // namespace faultline::tests
