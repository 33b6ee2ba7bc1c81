#include "gan/training.hpp"

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/fault_losses.hpp"
#include "gan/feature_discriminator.hpp"
#include "gan/variety_loss.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/models/own_network.hpp"
#include "oracle/training/checkpoint.hpp"

namespace faultline::gan {
namespace {

constexpr double kRefereeShare = 0.22;
constexpr std::size_t kFewestImages = 20;
/// An earlier generator is kept when its Fréchet distance is under this share of the last one's.
constexpr double kClearlyBetter = 0.8;
constexpr double kPlainPasses = 15;
constexpr std::size_t kShownSamples = 20;
/// On a CPU, a wider generator has too few steps to pay in a shorter training.
constexpr double kCoreSecondsForWider = 3600;
constexpr double kCoreSecondsForWidest = 10'800;
constexpr double kCoreSecondsPerStep = 0.06;

/// About seven passes over the data, within bounds.
std::int64_t default_steps(std::size_t images) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(images) / 9, 1500, 6000);
}

int usual_width(const Budget& budget) {
  if (oracle::is_on_gpu()) return 4 * kUsualWidth;
  const double work =
      budget.count ? kCoreSecondsPerStep * static_cast<double>(*budget.count)
                   : budget.seconds.value_or(0) * ranks::count() * ranks::greatest(thread_count());
  if (work < kCoreSecondsForWider) return kUsualWidth;
  return work < kCoreSecondsForWidest ? 3 * kUsualWidth / 2 : 2 * kUsualWidth;
}

/// What an earlier referee has not seen stays held out, whatever today's seed.
data::HeldOutSplit split_of(const data::ImageSet& all, int class_count, const GeneratorFile* start,
                            const Random& random) {
  if (start != nullptr) {
    const std::vector<std::size_t> unseen =
        start->referee.unseen_rows(all, data::all_rows(all.count()));
    std::vector<std::size_t> seen;
    for (std::size_t row = 0; row < all.count(); ++row) {
      if (!std::ranges::binary_search(unseen, row)) seen.push_back(row);
    }
    if (std::ssize(unseen) == start->referee.calibration.images && !seen.empty())
      return {all.select(seen), all.select(unseen)};
  }
  return data::hold_out(all, class_count, random.fork("held out"));
}

/// Trains the generator of a file that has its referee.
class GeneratorTraining {
 public:
  GeneratorTraining(GeneratorFile& file, const data::HeldOutSplit& images,
                    const TrainOptions& options, const Budget& budget)
      : file_(file),
        images_(images),
        options_(options),
        random_(options.seed),
        meter_(file.referee, images, random_.fork("quality")),
        kept_(options.acgan.journal.part("best")),
        sizes_{file.shape, file.class_count(),
               file.generator ? static_cast<int>(file.generator->latent_size())
                              : options.latent.value_or(usual_latent(file.shape)),
               0, file.shape.channels > 1} {
    // The budget may change before a training is resumed, and the networks must not.
    const data::Journal& journal = options.acgan.journal;
    sizes_.width = static_cast<int>(
        journal.number("width").value_or(options.width.value_or(usual_width(budget))));
    journal.put("width", sizes_.width);
    History& history = file.history;
    history = {oracle::restored_rows(journal, "figures", 3),
               oracle::restored_rows(journal, "samples", static_cast<Index>(file.shape.size()))};
    journal.require(history.samples.rows() == history.figures.rows() * Index{kShownSamples});
  }

  void run(const Budget& budget, Monitor& monitor,
           const std::function<void(const GeneratorFile&)>& checkpoint) {
    const oracle::TorchGraph proxy(
        oracle::graph_of_own_network(file_.referee.proxy.onnx(), "the referee's proxy classifier"),
        options_.acgan.reduced_precision);
    AcganOptions acgan = options_.acgan;
    acgan.budget = budget;
    acgan.plain_passes = kPlainPasses;
    acgan.journal = options_.acgan.journal.part("acgan");
    const AcganState start = first_state();
    if (start.steps > 0 && file_.history.figures.rows() == 0) check(start, monitor);
    const AcganState last = train_acgan(
        start, images_.train, sizes_, acgan, terms_on(proxy),
        random_.fork("acgan").fork("from", start.steps), monitor,
        [&](const AcganState& state) {
          store(state);
          checkpoint(file_);
        },
        [&](const AcganState& state) {
          check(state, monitor);
          checkpoint(file_);
        });
    check(last, monitor);
    const Matrix& figures = file_.history.figures;
    AcganState chosen = last;
    if (figures.col(2).minCoeff() < kClearlyBetter * figures(Eigen::last, 2))
      chosen = best_ ? *best_ : restored(last, kept_);
    store(chosen,
          best_spread([&](float spread) { return meter_.fidelity(generator_of(chosen, spread)); }));
    file_.steps = last.steps;
    file_.quality = meter_.quality(file_.plain_generator(""));
  }

 private:
  [[nodiscard]] std::vector<WeightedTerm> terms_on(const oracle::TorchGraph& proxy) const {
    const AcganOptions& acgan = options_.acgan;
    const int classes = sizes_.class_count;
    std::vector<WeightedTerm> terms{
        {"variety", options_.variety_weight,
         std::make_shared<VarietyLoss>(proxy, images_.train, classes, random_.fork("variety"))},
        {"features", options_.feature_weight,
         feature_discriminator(proxy, classes, acgan.discriminator_rate, acgan.reduced_precision,
                               random_.fork("features"))},
        // Grey samples keep their labels without it.
        {"label", sizes_.is_deep ? 2 * acgan.class_weight : 0,
         label_loss(proxy, wanted_margins(file_.referee.proxy, images_.train, classes))}};
    std::erase_if(terms, [](const WeightedTerm& term) { return term.weight == 0; });
    return terms;
  }

  [[nodiscard]] AcganState first_state() const {
    const Random random = random_.fork("acgan");
    if (!file_.generator)
      return {make_generator(sizes_, random.fork("generator")),
              make_discriminator(sizes_, random.fork("discriminator"))};
    const oracle::Graph stored =
        oracle::graph_of_own_network(file_.generator->onnx(), "the generator");
    return {with_spread(ending_in_logits(stored), sizes_.latent, 1),
            oracle::graph_of_own_network(file_.discriminator, "the discriminator"), file_.steps};
  }

  [[nodiscard]] Generator generator_of(const AcganState& state, float spread) const {
    return {oracle::to_onnx(ending_in_pixels(with_spread(state.generator, sizes_.latent, spread))),
            file_.shape, sizes_.class_count, images_.train.present_classes(), "the generator"};
  }

  const Generator& store(const AcganState& state, float spread = kLeastSpread) {
    file_.discriminator = oracle::to_onnx(state.discriminator);
    file_.steps = state.steps;
    file_.quality = {};
    file_.tuning.reset();
    return file_.generator.emplace(generator_of(state, spread));
  }

  /// Stores and measures the state, and remembers it if it is the best so far.
  void check(const AcganState& state, Monitor& monitor) {
    const Generator& generator = store(state);
    const auto [label_kept, frechet] = meter_.check(generator);
    auto& [figures, samples] = file_.history;
    if (figures.rows() == 0 || static_cast<float>(frechet) < figures.col(2).minCoeff()) {
      best_ = state;
      keep(state, kept_);
    }
    append_rows(figures, RowVector{{static_cast<float>(state.steps), static_cast<float>(label_kept),
                                    static_cast<float>(frechet)}});
    Random same = random_.fork("shown");
    append_rows(samples, data::to_planar(generator.sample(kShownSamples, same).images));
    options_.acgan.journal.put("figures", values_of(figures));
    options_.acgan.journal.put("samples", values_of(samples));
    monitor.message(
        Monitor::Level::status,
        fmt::format(
            "Step {}: {:.0f}% of labels kept; Fréchet distance {:.1f} (real images {:.1f}).",
            with_commas(state.steps), 100 * label_kept, frechet, meter_.real_frechet()));
  }

  GeneratorFile& file_;
  const data::HeldOutSplit& images_;
  const TrainOptions& options_;
  Random random_;
  QualityMeter meter_;
  data::Journal kept_;
  NetworkSizes sizes_;
  std::optional<AcganState> best_;
};

GeneratorFile with_new_referee(const data::Dataset& dataset, const data::HeldOutSplit& images,
                               const TrainOptions& options, const Budget& budget,
                               Monitor& monitor) {
  oracle::RefereeOptions referee{budget, options.acgan.reduced_precision, options.judge_width,
                                 options.acgan.journal};
  if (budget.count) referee.budget.count = (*budget.count + 1) / 2;
  if (budget.seconds)
    referee.budget.seconds = *budget.seconds * (options.referee_only ? 0.9 : kRefereeShare);
  return {.shape = images.train.images.shape,
          .class_names = dataset.class_names,
          .referee = oracle::train_referee(images, dataset.class_count(), referee,
                                           Random(options.seed).fork("referee"), monitor)};
}

}  // namespace

void require_trainable(const data::Dataset& dataset) {
  dataset.require_labels();
  const data::ImageSet& images = dataset.training();
  const std::size_t needed = std::max(kFewestImages, 2 * images.present_classes().size());
  if (images.count() < needed) {
    throw InputError(
        dataset.path, fmt::format("{} training images are too few", images.count()),
        fmt::format("Give at least {}; a few hundred of each class work well.", needed));
  }
}

GeneratorFile train(const data::Dataset& dataset, const TrainOptions& options, Monitor& monitor,
                    const std::function<void(const GeneratorFile&)>& checkpoint,
                    const GeneratorFile* start) {
  require_trainable(dataset);
  const Stopwatch clock;
  const data::ImageShape shape =
      start != nullptr ? start->shape : data::fitted(dataset.shape(), options.longest_side);
  data::HeldOutSplit images =
      split_of({data::converted(dataset.training().images, shape), dataset.training().labels},
               dataset.class_count(), start, Random(options.seed));
  if (options.mirror) images.train = data::with_mirror_images(std::move(images.train));

  Budget budget = options.budget;
  if (!budget.count && !budget.seconds) budget.count = default_steps(images.train.count());
  GeneratorFile file =
      start != nullptr ? *start : with_new_referee(dataset, images, options, budget, monitor);
  if (options.referee_only || monitor.stop_requested()) return file;
  if (start == nullptr) checkpoint(file);

  const Stopwatch measuring;
  GeneratorTraining training(file, images, options, budget);
  if (budget.seconds) {
    // The final measurements take about eight times as long as the meter's start.
    const double reserve = 8 * measuring.seconds() + 1;
    // After a kill, this clock has not seen the referee's training.
    const data::Journal& journal = options.acgan.journal;
    const double spent = journal.number("seconds").value_or(
        std::max(clock.seconds(), start != nullptr ? 0 : kRefereeShare * *budget.seconds));
    journal.put("seconds", spent);
    budget.seconds = std::max(*budget.seconds / 4, *budget.seconds - spent - reserve);
  }
  training.run(budget, monitor, checkpoint);
  return file;
}

}  // namespace faultline::gan
