#include "gan/tuning.hpp"

#include <fmt/ranges.h>

#include "core/error.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/sets.hpp"
#include "gan/adversaries.hpp"
#include "gan/collapse_monitor.hpp"
#include "gan/fault_losses.hpp"
#include "gan/feature_discriminator.hpp"
#include "gan/novelty_loss.hpp"
#include "gan/variety_loss.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/training/checkpoint.hpp"

namespace faultline::gan {
namespace {

constexpr std::int64_t kDefaultSteps = 900;
constexpr double kNeuronWeight = 5;
constexpr int kChecks = 12;
constexpr int kMostBackOffs = 3;
/// The Fréchet distance of a tuned generator, over the plain one's: the most that is kept, and what
/// the aim is steered to.
constexpr double kMostFrechetGrowth = 2;
constexpr double kWantedFrechetGrowth = 1.75;
/// The terms that aim it begin at this share of their weights.
constexpr double kFirstAim = 0.06;
/// The variety term weighs so many times more than in plain training.
constexpr double kHoldFactor = 2;
constexpr std::size_t kVarietyImages = 20'000;

/// It has every class that `real` has.
data::ImageSet sample_by_class(const data::ImageSet& real, int class_count, Random& random) {
  std::vector<std::size_t> chosen;
  for (const auto& rows : real.rows_by_class(class_count)) {
    for (const std::size_t at : random.choose(1 + kVarietyImages / class_count, rows.size()))
      chosen.push_back(rows[at]);
  }
  return real.select(chosen);
}

/// The images of the classes that the generator can generate.
data::ImageSet of_known_classes(const data::ImageSet& real, const Generator& generator) {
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
  Losses(const GeneratorFile& file, const data::ImageSet& real, const TargetModels& targets,
         const TuneOptions& options, Random random)
      : encoding{.models = static_cast<int>(targets.graphs.size()), .classes = file.class_count()},
        proxy_(oracle::graph_of_own_network(file.referee.proxy.onnx(),
                                            "the referee's proxy classifier"),
               options.acgan.reduced_precision) {
    const double neuron_weight =
        options.neuron_weight.value_or(targets.goal == Goal::faults ? kNeuronWeight : 0);
    // The border is narrower than the rounding of bfloat16.
    targets_ = target_networks(targets.graphs, data::sample_of(real, 200, Random(0)),
                               options.acgan.reduced_precision && targets.goal != Goal::border);
    for (const TargetNetwork& target : targets_) {
      if (neuron_weight > 0)
        encoding.neurons += target.layers.back().first + target.layers.back().size;
    }
    if (targets.goal == Goal::border) {
      add("border", options.error_weight, border_loss(targets_));
    } else {
      add("error", options.error_weight,
          options.paper_loss ? paper_misclassification_loss(targets_)
                             : misclassification_loss(targets_));
    }
    if (targets.goal == Goal::disagreement)
      add("disagreement", options.disagreement_weight, disagreement_loss(targets_));
    add("neuron", neuron_weight, (options.paper_loss ? paper_neuron_loss : neuron_loss)(targets_));
    const data::ImageSet some = sample_by_class(real, file.class_count(), random);
    add("label", options.label_weight,
        label_loss(proxy_, wanted_margins(file.referee.proxy, some, file.class_count())));
    add("room", options.novelty_weight, std::make_shared<NoveltyLoss>(file.referee, file.shape));
    add("shade", options.shade_weight, shade_loss());
    add("variety", kHoldFactor * options.variety_weight,
        std::make_shared<VarietyLoss>(proxy_, some, file.class_count(), random.fork("variety")));
    add("features", options.feature_weight,
        feature_discriminator(proxy_, file.class_count(), 2 * options.acgan.generator_rate,
                              options.acgan.reduced_precision, random.fork("features")));
  }

  /// The terms at this share of their weights, but for those that hold it to the real images.
  [[nodiscard]] std::vector<WeightedTerm> aimed(double aim) const {
    std::vector<WeightedTerm> scaled = terms;
    for (WeightedTerm& term : scaled)
      term.weight *= is_one_of(term.name, {"shade", "variety", "features"}) ? 1 : aim;
    return scaled;
  }

  TargetEncoding encoding;
  std::vector<WeightedTerm> terms;

 private:
  void add(const char* name, double weight, std::shared_ptr<LossTerm> term) {
    if (weight > 0) terms.push_back({name, weight, std::move(term)});
  }

  oracle::TorchGraph proxy_;
  TargetNetworks targets_;
};

}  // namespace

std::string TargetModels::fingerprint() const {
  std::vector<std::string> hashes{std::string(kGoalNames.at(static_cast<std::size_t>(goal)))};
  for (const oracle::Graph& graph : graphs)
    hashes.push_back(sha256_of_text(oracle::to_onnx(graph)));
  std::ranges::sort(hashes);
  return sha256_of_text(fmt::format("{}", fmt::join(hashes, " ")));
}

Tuning tune(const GeneratorFile& file, const data::ImageSet& real, const TargetModels& targets,
            const TuneOptions& options, Monitor& monitor,
            const std::function<void(const Tuning&)>& checkpoint) {
  const Stopwatch clock;
  const Random random(options.seed);
  const Generator& plain = file.plain_generator("the generator file");
  const data::HeldOutSplit images =
      data::hold_out(of_known_classes(real, plain), file.class_count(), random.fork("held out"));
  const QualityMeter meter(file.referee, images, random.fork("quality"));
  Budget budget = options.budget;
  if (!budget.count && !budget.seconds) budget.count = kDefaultSteps;
  // The final measurements take about twice as long as the meter's start.
  if (budget.seconds) *budget.seconds -= std::min(2 * clock.seconds(), *budget.seconds / 4);

  Losses losses(file, images.train, targets, options, random.fork("losses"));
  const auto generator_of = [&](const AcganState& state) {
    return Generator(oracle::to_onnx(ending_in_pixels(state.generator)), file.shape,
                     file.class_count(), plain.classes(), "the tuned generator", losses.encoding);
  };
  AcganState healthy{with_target_inputs(oracle::graph_of_own_network(plain.onnx(), "the generator"),
                                        losses.encoding),
                     oracle::graph_of_own_network(file.discriminator, "the discriminator")};
  Tuning tuning{.generator = generator_of(healthy),
                .goal = targets.goal,
                .target_names = targets.names,
                .fingerprint = "unfinished",
                .curve_names = {"step", "label kept", "realistic", "spread", "frechet", "aim",
                                "discriminator", "adversarial"}};
  for (const WeightedTerm& term : losses.terms) tuning.curve_names.push_back(term.name);
  const Health start = health_of(tuning.generator, file.referee, random.fork("health"));
  const double plain_frechet = std::max(1e-6, meter.check(plain).frechet);

  const data::Journal& journal = options.acgan.journal;
  double aim = journal.number("aim").value_or(options.monitors_collapse ? kFirstAim : 1);
  if (journal.number("steps")) {
    healthy = restored(healthy, journal.part("healthy"));
    tuning.generator = generator_of(healthy);
    tuning.steps = healthy.steps;
    tuning.back_offs = static_cast<int>(journal.number("back-offs").value_or(0));
    tuning.curves = oracle::restored_rows(journal, "curves", std::ssize(tuning.curve_names));
  }
  if (budget.seconds)
    *budget.seconds = std::max(*budget.seconds / 10, *budget.seconds - clock.seconds());
  data::TrainingProgress progress(budget, journal, monitor);
  const auto starting_from = [&](const AcganState& state) {
    return std::make_unique<Adversaries>(state, images.train, file.class_count(),
                                         noise_to_image(file.class_count(), losses.encoding),
                                         options.acgan,
                                         progress.own(random).fork("tuning", tuning.back_offs));
  };
  auto networks = starting_from(healthy);
  oracle::restore(networks->training_state(), journal);
  const auto keep_state = [&] {
    oracle::keep(networks->training_state(), journal);
    keep(healthy, journal.part("healthy"));
    journal.put("back-offs", tuning.back_offs);
    journal.put("aim", aim);
    journal.put("curves", values_of(tuning.curves));
  };

  Stopwatch since_checkpoint;
  std::string detail = "starting";
  while (tuning.back_offs <= kMostBackOffs && progress.goes_on(keep_state)) {
    const double next_check = (std::floor(progress.done() * kChecks + 1e-9) + 1) / kChecks;
    RowVector sums = RowVector::Zero(2 + std::ssize(losses.terms));
    const std::int64_t first = progress.steps();
    do {
      const auto taken = static_cast<double>(progress.steps() + 1);
      monitor.progress("tuning", progress.done(),
                       fmt::format("step {}, {}", progress.steps(), detail));
      std::vector<float> values = networks->step(
          losses.aimed(aim), std::min(taken / kRateWarmUpSteps, rate_decay(progress.done())));
      networks->update_average(std::max(0.02, 5 / taken));
      sums += Eigen::Map<RowVector>(values.data(), sums.size());
      progress.count_step();
    } while (progress.done() < next_check && progress.goes_on(keep_state));
    AcganState state = networks->state(progress.steps());
    Generator generator = generator_of(state);
    const Health health = health_of(generator, file.referee, random.fork("health"));
    const double growth = ranks::greatest(meter.check(generator).frechet / plain_frechet);
    RowVector row(tuning.curve_names.size());
    row << Eigen::RowVectorXd{{static_cast<double>(state.steps), health.label_kept,
                               health.realistic, health.variety / std::max(start.variety, 1e-6),
                               growth, aim}}
               .cast<float>(),
        sums / static_cast<float>(state.steps - first);
    append_rows(tuning.curves, row);
    detail = fmt::format("label kept {:.2f}", health.label_kept);
    if (ranks::as_on_first(options.monitors_collapse && !health.is_near(start))) {
      ++tuning.back_offs;
      aim /= 2;
      networks = starting_from(healthy);
      continue;
    }
    if (options.monitors_collapse) {
      aim = std::min(1.0, aim * std::clamp(std::pow(kWantedFrechetGrowth / growth, 2), 0.4, 1.6));
      // Less aim mends this by itself, so the training goes on, but no such generator is kept.
      if (growth > kMostFrechetGrowth) continue;
    }
    healthy = std::move(state);
    tuning.generator = std::move(generator);
    tuning.steps = healthy.steps;
    if (since_checkpoint.seconds() >= options.acgan.checkpoint_seconds) {
      checkpoint(tuning);
      since_checkpoint = {};
    }
  }
  monitor.progress("tuning", 1, fmt::format("step {}, {}", progress.steps(), detail));
  tuning.quality = meter.quality(tuning.generator);
  if (tuning.steps > 0 && !monitor.stop_requested()) tuning.fingerprint = targets.fingerprint();
  return tuning;
}

}  // namespace faultline::gan
