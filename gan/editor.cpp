#include "gan/editor.hpp"

#include <fmt/format.h>

#include <numbers>
#include <numeric>

#include "core/error.hpp"
#include "data/edits.hpp"
#include "data/transforms.hpp"
#include "gan/generator.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/training/layers.hpp"

namespace faultline::gan {
namespace {

constexpr int kThumbnailSide = 8;
/// Each field's coarse waves begin with a latent value of their own, and this deviation.
constexpr Index kLatentsPerField = kCoarseWaves;
constexpr float kLatentDeviation = 0.35F;
/// Adam moves all weights alike, so these scales make the parts with dense inputs learn slowly.
constexpr float kLatentScale = 0.05F;
constexpr float kImageScale = 0.01F;

constexpr double kLeastChange = 0.002;
constexpr double kLeastLatentEffect = 0.1;
constexpr double kMostSaturated = 0.25;
constexpr float kAtBound = 0.98F;

/// Down and across, the lowest first.
std::vector<std::array<int, 2>> wave_frequencies() {
  std::vector<std::array<int, 2>> all;
  all.reserve(data::kFieldArea);
  for (int wave = 0; wave < data::kFieldArea; ++wave)
    all.push_back({wave / data::kFieldSide, wave % data::kFieldSide});
  std::ranges::stable_sort(all, {}, [](const auto& pair) { return pair[0] + pair[1]; });
  return all;
}

/// Higher frequencies are weaker, so they are learnt only where they pay. Added light has none, as
/// even one would be noise on a dark background.
oracle::Weight wave_gains(int fields) {
  oracle::Weight gains{{fields, data::kFieldArea}};
  for (int field = 0; field < fields; ++field) {
    for (const auto [down, across] : wave_frequencies()) {
      const bool is_left_out = field == static_cast<int>(data::Field::lift) && down + across > 2;
      gains.values.push_back(is_left_out ? 0 : 2 / static_cast<float>(2 + down + across));
    }
  }
  return gains;
}

Index thumbnail_size(const EditorLayout& layout) {
  return Index{kThumbnailSide} * kThumbnailSide * layout.channels;
}
Index one_hot_size(const EditorLayout& layout) { return Index{kAims} * (1 + layout.class_count); }

data::Images with_edits(data::ImageView images, const std::vector<data::LearnedEdit>& learned) {
  std::vector<data::Edits> edits(learned.size());
  for (std::size_t row = 0; row < edits.size(); ++row) edits[row].learned = learned[row];
  return data::edited(images, edits);
}

}  // namespace

const Matrix& wave_basis() {
  static const Matrix basis = Matrix::NullaryExpr(
      data::kFieldArea, data::kFieldArea, [all = wave_frequencies()](Index wave, Index at) {
        const auto height = [](int frequency, Index place) {
          return std::cos(std::numbers::pi * frequency * (static_cast<double>(place) + 0.5) /
                          data::kFieldSide);
        };
        return static_cast<float>(height(all[wave][0], at / data::kFieldSide) *
                                  height(all[wave][1], at % data::kFieldSide));
      });
  return basis;
}

Index EditorLayout::latent_size() const { return kLatentsPerField * field_count(); }

Matrix EditorLayout::input(const data::ImageSet& sources, const Matrix& latents,
                           std::span<const int> aims) const {
  const Index one_hot = thumbnail_size(*this) + latent_size();
  Matrix rows = Matrix::Zero(latents.rows(), one_hot + one_hot_size(*this));
  rows.leftCols(one_hot) << data::to_planar(
      data::converted(sources.images, {kThumbnailSide, kThumbnailSide, channels})),
      latents;
  for (Index row = 0; row < rows.rows(); ++row) {
    rows(row, one_hot + aims[row]) = 1;
    rows(row, one_hot + Index{kAims} * (1 + sources.labels[row]) + aims[row]) = 1;
  }
  return rows;
}

oracle::Graph EditorLayout::make_network(const Random& random) const {
  using oracle::Op;
  using oracle::Weight;
  const Index waves = Index{field_count()} * data::kFieldArea;
  oracle::Layers net({thumbnail_size(*this) + latent_size() + one_hot_size(*this)}, random);
  oracle::Graph& graph = net.graph;
  auto next_inputs = [&, first = Index{0}](Index size) mutable {
    first += size;
    return oracle::sliced(graph, oracle::Graph::kInput, 0, first - size, first, 1);
  };
  const auto dense = [&](oracle::Value x, Weight kernel) {
    return oracle::weighted(graph, {.op = Op::dense, .inputs = {x}}, std::move(kernel), {});
  };

  net.top = graph.affine(next_inputs(thumbnail_size(*this)), 0.1F, -0.05F);
  const oracle::Value by_image = graph.affine(
      dense(net.dense(32).apply(Op::tanh).top, Weight::filled({waves, 32}, 0)), kImageScale, 0);
  Weight spread = Weight::filled({waves, latent_size()}, 0);
  for (Index latent = 0; latent < latent_size(); ++latent) {
    const Index wave = latent / kLatentsPerField * data::kFieldArea + latent % kLatentsPerField;
    spread.values[wave * latent_size() + latent] = kLatentDeviation / kLatentScale;
  }
  const oracle::Value by_latent =
      graph.affine(dense(next_inputs(latent_size()), spread), kLatentScale, 0);
  const oracle::Value by_aim =
      dense(next_inputs(one_hot_size(*this)), Weight::filled({waves, one_hot_size(*this)}, 0));
  const oracle::Value sum =
      graph.combine(Op::add, by_aim, graph.combine(Op::add, by_latent, by_image));
  const Weight gains = wave_gains(field_count());
  graph.add_output(
      "waves", graph.combine(Op::multiply, graph.reshape(sum, gains.shape), graph.constant(gains)));
  return graph;
}

Editor::Editor(std::string onnx, EditorLayout layout, const std::string& name)
    : onnx_(std::make_shared<std::string>(std::move(onnx))),
      layout_(layout),
      session_(oracle::open_own_network(*onnx_, name)) {
  const Index inputs = thumbnail_size(layout) + layout.latent_size() + one_hot_size(layout);
  if (session_->input_shape() != oracle::Shape{inputs} ||
      session_->run(Matrix::Zero(1, inputs))[0].cols() !=
          Index{layout.field_count()} * data::kFieldArea)
    throw InputError(name, "its editor does not fit its images and classes", kCopyAgain);
}

std::vector<data::LearnedEdit> Editor::edits(const data::ImageSet& sources, const Matrix& latents,
                                             std::span<const int> aims, const data::Fields& kept,
                                             Index waves) const {
  if (latents.rows() == 0) return {};
  const Matrix outputs = session_->run(layout_.input(sources, latents, aims))[0];
  std::vector<data::LearnedEdit> all;
  for (const auto output : outputs.rowwise()) {
    RowVector values = RowVector::Zero(data::kFieldValues);
    for (const Index field : kept) {
      const RowVector heights = output.segment(field * data::kFieldArea, waves);
      const std::vector<std::size_t> highest =
          oracle::least_rows(-heights.cwiseAbs(), kWavesPerField);
      values.segment(field * data::kFieldArea, data::kFieldArea) =
          (heights(highest) * wave_basis()(highest, Eigen::all)).array().tanh();
    }
    all.push_back(data::LearnedEdit::of(values));
  }
  return all;
}

data::ImageSet Editor::sample(data::ImageSet sources, Random& random) const {
  const std::vector<data::Fields> kinds = data::field_kinds(layout_.channels);
  std::vector<data::LearnedEdit> chosen;
  for (std::size_t row = 0; row < sources.count(); ++row) {
    const std::array aim{static_cast<int>(row / kinds.size() % kAims)};
    chosen.push_back(edits(sources.select(std::array{row}),
                           sample_latents(1, layout_.latent_size(), random), aim,
                           kinds[row % kinds.size()])[0]);
  }
  return {with_edits(sources.images, chosen), std::move(sources.labels)};
}

std::optional<std::string> EditorHealth::trouble() const {
  if (saturated > kMostSaturated)
    return fmt::format("it saturated: {:.0f}% of its fields are at their bounds", 100 * saturated);
  if (change < kLeastChange) return "it collapsed: its edits change next to nothing";
  if (latent_effect < kLeastLatentEffect) return "it collapsed: it ignores its latent vector";
  return {};
}

EditorHealth health_of(const Editor& editor, const data::ImageSet& sources, Random random) {
  data::Fields all(editor.layout().field_count());
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> aims(sources.count());
  for (int& aim : aims) aim = static_cast<int>(random.below(kAims));
  const auto draw = [&] {
    return editor.edits(sources,
                        sample_latents(std::ssize(aims), editor.layout().latent_size(), random),
                        aims, all);
  };
  const std::vector<data::LearnedEdit> first = draw();
  const Matrix edited = data::to_planar(with_edits(sources.images, first));
  const auto distance_to = [&](data::ImageView images) {
    return (edited - data::to_planar(images)).cwiseAbs().mean();
  };
  EditorHealth health{distance_to(sources.images)};
  health.latent_effect =
      distance_to(with_edits(sources.images, draw())) / std::max(1e-9, health.change);
  for (const data::LearnedEdit& edit : first)
    health.saturated += static_cast<double>((edit.values().array().abs() > kAtBound).count());
  health.saturated /= static_cast<double>(first.size() * all.size() * data::kFieldArea);
  return health;
}

void TrainedEditor::save(data::Hdf5Writer& file) const {
  oracle::write_network(file, "editor/generator", editor.onnx());
  if (!discriminator.empty()) oracle::write_network(file, "editor/discriminator", discriminator);
  file.write("editor/class_names", class_names);
  if (!target_names.empty()) file.write("editor/targets", target_names);
  file.write("editor/health", std::vector{health.change, health.latent_effect, health.saturated});
  file.set_attribute("editor", "channels", editor.layout().channels);
  file.set_attribute("editor", "steps", static_cast<double>(steps));
  file.set_attribute("editor", "recipe", recipe);
}

std::optional<TrainedEditor> TrainedEditor::load(const data::Hdf5Reader& file) {
  if (!file.has("editor")) return {};
  const double channels = file.number("editor", "channels");
  const double steps = file.number("editor", "steps");
  const std::vector<std::string> names = file.read("editor/class_names").texts;
  const std::vector<double> health = file.read("editor/health").doubles();
  const std::vector<std::string> recipe = file.texts("editor", "recipe");
  if ((channels != 1 && channels != 3) || !(steps >= 0 && steps <= 1e9) || health.size() != 3 ||
      recipe.size() != 1)
    throw InputError(file.name(), "its editor is malformed", kCopyAgain);
  const EditorLayout layout{static_cast<int>(channels), static_cast<int>(names.size())};
  TrainedEditor trained{
      .editor = {oracle::read_network(file, "editor/generator"), layout, file.name()},
      .class_names = names,
      .steps = static_cast<std::int64_t>(steps),
      .health = {health[0], health[1], health[2]},
      .recipe = recipe[0]};
  if (file.has("editor/discriminator"))
    trained.discriminator = oracle::read_network(file, "editor/discriminator");
  if (file.has("editor/targets")) trained.target_names = file.read("editor/targets").texts;
  return trained;
}

}  // namespace faultline::gan
