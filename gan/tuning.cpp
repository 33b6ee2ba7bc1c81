#include "gan/tuning.hpp"

#include <fmt/ranges.h>

#include "data/error.hpp"
#include "data/transforms.hpp"
#include "gan/adversaries.hpp"
#include "gan/fault_losses.hpp"
#include "gan/room_loss.hpp"
#include "gan/variety_loss.hpp"
#include "gan/watch.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/importers/onnx_graph.hpp"
#include "oracle/scores/neighbours.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::gan {
namespace {

constexpr std::int64_t kDefaultSteps = 900;
/// Full steps at the start would wreck the trained generator.
constexpr double kWarmUpSteps = 40;
constexpr double kNeuronWeight = 5;
constexpr int kChecks = 12;
constexpr int kMostBackOffs = 3;
constexpr std::size_t kVarietyImages = 20'000;
/// Samples are to be as clear to the guide as this share of real images, at least.
constexpr double kClearerThan = 0.15;

oracle::Graph graph_of(const std::string& onnx, const char* name) {
  const oracle::Session session(onnx, name);
  try {
    return oracle::import_onnx(onnx, session.input_shape(), 1, session.output_names());
  } catch (const oracle::GraphError& reason) {
    throw InputError(name, fmt::format("it cannot be trained ({})", reason.what()),
                     "Make a generator file with `faultline train`.");
  }
}

Vector wanted_margins(const oracle::Assessor& guide, const data::ImageSet& real, int class_count) {
  Vector wanted = Vector::Zero(class_count);
  const auto members = real.rows_by_class(class_count);
  for (int label = 0; label < class_count; ++label) {
    const std::span rows(members[label].data(), std::min<std::size_t>(300, members[label].size()));
    if (rows.empty()) continue;
    wanted[label] = std::max(
        oracle::kSureMargin,
        oracle::quantile(
            oracle::margins(guide.look(data::select(real.images, rows)).log_probabilities, label),
            kClearerThan));
  }
  return wanted;
}

void scale_logits(oracle::Graph& graph, const data::ImageSet& real) {
  const Matrix logits = oracle::Session(graph, "a target").run(data::to_planar(real.images))[0];
  const float scale = oracle::scale_for(Vector::NullaryExpr(
      logits.rows(), [&](Index row) { return oracle::margin(logits, row, real.labels[row]); }));
  graph.replace_output(0, "logits", graph.affine(graph.outputs()[0].second, scale, 0));
}

/// It has every class that `real` has.
data::ImageSet sample_by_class(const data::ImageSet& real, int class_count, data::Random& random) {
  std::vector<std::size_t> chosen;
  for (const auto& rows : real.rows_by_class(class_count)) {
    for (const std::size_t at : random.choose(1 + kVarietyImages / class_count, rows.size()))
      chosen.push_back(rows[at]);
  }
  return real.select(chosen);
}

/// The images of the classes that the generator can draw.
data::ImageSet drawable(const data::ImageSet& real, const Generator& generator) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < real.count(); ++row) {
    if (std::ranges::count(generator.classes(), real.labels[row]) > 0) rows.push_back(row);
  }
  if (rows.size() < 2 * generator.classes().size())
    throw InputError("--data", "it has too few images of the generator's classes",
                     "Give the data that the generator was trained on.");
  return real.select(rows);
}

/// The networks that the terms consult, and the terms.
class Losses {
 public:
  Losses(const GeneratorFile& file, const data::ImageSet& real, const Targets& targets,
         const TuneOptions& options, data::Random random)
      : aims{.models = static_cast<int>(targets.graphs.size()), .classes = file.class_count()},
        guide_(graph_of(file.referee.guide.onnx(), "the referee's guide"),
               options.acgan.reduced_precision) {
    const double neuron_weight =
        options.neuron_weight.value_or(targets.goal == Goal::faults ? kNeuronWeight : 0);
    for (const oracle::Graph& graph : targets.graphs) {
      oracle::NeuronGraph network(graph);
      scale_logits(network.graph, real.select(data::Random(0).choose(200, real.count())));
      if (neuron_weight > 0) aims.neurons += network.neuron_count();
      // The border is narrower than the rounding of bfloat16.
      const bool reduced = options.acgan.reduced_precision && targets.goal != Goal::border;
      targets_.push_back({oracle::TorchGraph(network.graph, reduced), network.layers});
    }
    if (targets.goal == Goal::border) {
      add("border", options.error_weight, border_loss(targets_));
    } else {
      add("error", options.error_weight,
          (options.paper_loss ? paper_misclassification_loss : misclassification_loss)(targets_));
    }
    if (targets.goal == Goal::disagreement)
      add("disagreement", options.disagreement_weight, disagreement_loss(targets_));
    add("neuron", neuron_weight, (options.paper_loss ? paper_neuron_loss : neuron_loss)(targets_));
    aiming_terms_ = terms.size();
    const data::ImageSet some = sample_by_class(real, file.class_count(), random);
    add("label", options.label_weight,
        label_loss(guide_, wanted_margins(file.referee.guide, some, file.class_count())));
    add("room", options.room_weight, std::make_shared<RoomLoss>(file.referee, file.shape));
    add("shade", options.shade_weight, shade_loss());
    add("variety", options.variety_weight,
        std::make_shared<VarietyLoss>(guide_, some, file.class_count(), random.fork("variety")));
  }

  void back_off() {
    for (std::size_t i = 0; i < aiming_terms_; ++i) terms[i].weight /= 2;
  }

  Aims aims;
  std::vector<WeightedTerm> terms;

 private:
  void add(const char* name, double weight, std::shared_ptr<LossTerm> term) {
    if (weight > 0) terms.push_back({name, weight, std::move(term)});
  }

  oracle::TorchGraph guide_;
  TargetNetworks targets_;
  std::size_t aiming_terms_ = 0;
};

}  // namespace

std::string Targets::fingerprint() const {
  const auto hash = [](const std::string& text) {
    return data::sha256({reinterpret_cast<const std::uint8_t*>(text.data()), text.size()});
  };
  std::vector<std::string> hashes{std::string(kGoalNames.at(static_cast<std::size_t>(goal)))};
  for (const oracle::Graph& graph : graphs) hashes.push_back(hash(oracle::to_onnx(graph)));
  std::ranges::sort(hashes);
  return hash(fmt::format("{}", fmt::join(hashes, " ")));
}

Tuning tune(const GeneratorFile& file, const data::ImageSet& real, const Targets& targets,
            const TuneOptions& options, data::Monitor& monitor,
            const std::function<void(const Tuning&)>& checkpoint) {
  const data::Stopwatch clock;
  const data::Random random(options.seed);
  const Generator& plain = file.plain_generator("the generator file");
  const oracle::HeldOutSplit images =
      oracle::hold_out(drawable(real, plain), file.class_count(), random.fork("held out"));
  const QualityMeter meter(file.referee, images, random.fork("quality"));
  data::Budget budget = options.budget;
  if (!budget.count && !budget.seconds) budget.count = kDefaultSteps;
  // The final measurements take about twice as long as the meter's start.
  if (budget.seconds) *budget.seconds -= std::min(2 * clock.seconds(), *budget.seconds / 4);

  Losses losses(file, images.train, targets, options, random.fork("losses"));
  const auto generator_of = [&](const AcganState& state) {
    return Generator(oracle::to_onnx(ending_in_pixels(state.generator)), file.shape,
                     file.class_count(), plain.classes(), "the tuned generator", losses.aims);
  };
  AcganState healthy{with_aims(graph_of(plain.onnx(), "the generator"), losses.aims),
                     graph_of(file.discriminator, "the discriminator")};
  Tuning tuning{
      .generator = generator_of(healthy),
      .goal = targets.goal,
      .target_names = targets.names,
      .fingerprint = "unfinished",
      .curve_names = {"step", "label kept", "realistic", "spread", "discriminator", "adversarial"}};
  for (const WeightedTerm& term : losses.terms) tuning.curve_names.push_back(term.name);
  const Health start = health_of(tuning.generator, file.referee, random.fork("health"));

  std::optional<Adversaries> networks;
  data::Stopwatch since_checkpoint;
  std::int64_t step = 0;
  std::string detail = "starting";
  const auto done = [&] { return budget.spent(step, clock.seconds()); };
  const double setting_up = done();
  for (int check = 1; check <= kChecks && tuning.back_offs <= kMostBackOffs; ++check) {
    if (!networks) {
      networks.emplace(healthy, images.train, file.class_count(), losses.aims, options.acgan,
                       random.fork("tuning", tuning.back_offs));
    }
    RowVector sums = RowVector::Zero(2 + std::ssize(losses.terms));
    const std::int64_t first = step;
    for (; done() < std::lerp(setting_up, 1.0, 1.0 * check / kChecks) && !monitor.stop_requested();
         ++step) {
      monitor.progress("tuning", done(), fmt::format("step {}, {}", step, detail));
      std::vector<float> values = networks->step(
          losses.terms,
          std::min({1.0, static_cast<double>(step + 1) / kWarmUpSteps, 2 * (1.03 - done())}));
      networks->update_average(std::max(0.02, 5 / static_cast<double>(step + 1)));
      sums += Eigen::Map<RowVector>(values.data(), sums.size());
    }
    if (step == first) continue;
    AcganState state = networks->state(step);
    Generator generator = generator_of(state);
    const Health health = health_of(generator, file.referee, random.fork("health"));
    RowVector row(tuning.curve_names.size());
    row << Eigen::RowVector4d(static_cast<double>(step), health.label_kept, health.realistic,
                              health.variety / std::max(start.variety, 1e-6))
               .cast<float>(),
        sums / static_cast<float>(step - first);
    append_rows(tuning.curves, row);
    detail = fmt::format("label kept {:.2f}", health.label_kept);
    if (options.watch && !health.is_near(start)) {
      ++tuning.back_offs;
      losses.back_off();
      networks.reset();
      continue;
    }
    healthy = std::move(state);
    tuning.generator = std::move(generator);
    tuning.steps = step;
    if (since_checkpoint.seconds() >= options.acgan.checkpoint_seconds) {
      checkpoint(tuning);
      since_checkpoint = {};
    }
  }
  monitor.progress("tuning", 1, fmt::format("step {}, {}", step, detail));
  tuning.quality = meter.quality(tuning.generator);
  if (tuning.steps > 0 && !monitor.stop_requested()) tuning.fingerprint = targets.fingerprint();
  return tuning;
}

}  // namespace faultline::gan
