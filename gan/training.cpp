#include "gan/training.hpp"

#include "core/error.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "gan/variety_loss.hpp"
#include "oracle/graph/onnx_writer.hpp"

namespace faultline::gan {
namespace {

constexpr double kRefereeShare = 0.22;
constexpr std::size_t kFewestImages = 20;
/// A short training leaves samples more typical than real images; a wider prior gives variety back.
constexpr float kSpread = 1.05F;
/// An earlier generator is kept when its Fréchet distance is under this share of the last one's.
constexpr double kClearlyBetter = 0.8;

/// About seven passes over the data, within bounds.
std::int64_t default_steps(std::size_t images) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(images) / 9, 1500, 6000);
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
                    const std::function<void(const GeneratorFile&)>& checkpoint) {
  require_trainable(dataset);
  const Stopwatch clock;
  const Random random(options.seed);
  const data::Journal& journal = options.acgan.journal;
  const int class_count = dataset.class_count();
  const data::ImageShape shape = data::fitted(dataset.shape(), options.longest_side);
  data::HeldOutSplit images =
      data::hold_out({data::converted(dataset.training().images, shape), dataset.training().labels},
                     class_count, random.fork("held out"));
  if (options.mirror) images.train = data::with_mirror_images(std::move(images.train));

  Budget budget = options.budget;
  if (!budget.count && !budget.seconds) budget.count = default_steps(images.train.count());
  oracle::RefereeOptions referee_options{budget, options.acgan.reduced_precision,
                                         options.judge_width, journal};
  if (budget.count) referee_options.budget.count = (*budget.count + 1) / 2;
  if (budget.seconds)
    referee_options.budget.seconds = *budget.seconds * (options.referee_only ? 0.9 : kRefereeShare);
  const auto [referee, proxy] =
      oracle::train_referee(images, class_count, referee_options, random.fork("referee"), monitor);
  GeneratorFile file{.shape = shape, .class_names = dataset.class_names, .referee = referee};
  if (options.referee_only || monitor.stop_requested()) return file;
  checkpoint(file);

  const Stopwatch measuring;
  const QualityMeter meter(file.referee, images, random.fork("quality"));
  // The final measurements take about three times as long as the meter's start.
  const double reserve = 3 * measuring.seconds() + 1;
  const oracle::TorchGraph features(proxy, options.acgan.reduced_precision);
  const std::vector<WeightedTerm> terms{
      {"variety", options.variety_weight,
       std::make_shared<VarietyLoss>(features, images.train, class_count, random.fork("variety"))}};
  AcganOptions acgan = options.acgan;
  acgan.budget = budget;
  acgan.journal = journal.part("acgan");
  if (budget.seconds) {
    // After a kill, this clock has not seen the referee's training.
    const double spent = journal.number("seconds").value_or(
        std::max(clock.seconds(), kRefereeShare * *budget.seconds));
    journal.put("seconds", spent);
    acgan.budget.seconds = std::max(*budget.seconds / 4, *budget.seconds - spent - reserve);
  }
  const auto store = [&](const AcganState& state) -> const Generator& {
    file.discriminator = oracle::to_onnx(state.discriminator);
    file.steps = state.steps;
    return file.generator.emplace(
        oracle::to_onnx(ending_in_pixels(with_spread(state.generator, options.latent, kSpread))),
        shape, class_count, images.train.present_classes(), "the generator");
  };
  const data::Journal kept = journal.part("best");
  double least_distance = kept.number("distance").value_or(INFINITY);
  std::optional<AcganState> best;
  const AcganState last = train_acgan(
      images.train, {shape, class_count, options.latent, options.width}, acgan, terms,
      random.fork("acgan"), monitor,
      [&](const AcganState& state) {
        store(state);
        checkpoint(file);
      },
      [&](const AcganState& state) {
        const double distance = meter.frechet(store(state));
        if (distance >= least_distance) return;
        std::tie(best, least_distance) = std::pair(state, distance);
        keep(state, kept);
        kept.put("distance", distance);
      });
  file.quality = meter.quality(store(last));
  if (least_distance < kClearlyBetter * file.quality.frechet.value_or(0))
    file.quality = meter.quality(store(best ? *best : restored(last, kept)));
  return file;
}

}  // namespace faultline::gan
