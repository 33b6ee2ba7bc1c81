#include "gan/training.hpp"

#include "data/error.hpp"
#include "data/transforms.hpp"
#include "gan/variety_loss.hpp"
#include "oracle/graph/onnx_writer.hpp"

namespace faultline::gan {
namespace {

constexpr double kRefereeShare = 0.22;
constexpr std::size_t kFewestImages = 20;

/// About seven passes over the data, within bounds.
std::int64_t default_steps(std::size_t images) {
  return std::clamp<std::int64_t>(static_cast<std::int64_t>(images) / 9, 1500, 6000);
}

/// Widening the prior buys recall with precision. Takes the widest that is as precise as real
/// images are, and keeps its labels about as well.
float choose_spread(const QualityMeter& meter, const oracle::Calibration& referee,
                    const std::function<Generator(float)>& with_spread) {
  float chosen = 1;
  for (const float spread : {1.05F, 1.1F, 1.15F}) {
    const Fidelity fidelity = meter.fidelity(with_spread(spread));
    if (fidelity.precision < meter.real().precision ||
        fidelity.label_kept < referee.accuracy - 0.002)
      break;
    chosen = spread;
  }
  return chosen;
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

GeneratorFile train(const data::Dataset& dataset, const TrainOptions& options,
                    data::Monitor& monitor,
                    const std::function<void(const GeneratorFile&)>& checkpoint) {
  require_trainable(dataset);
  const data::Stopwatch clock;
  const data::Random random(options.seed);
  const int class_count = dataset.class_count();
  const data::ImageShape shape = data::fitted(dataset.shape(), options.longest_side);
  const oracle::HeldOutSplit images = oracle::hold_out(
      {data::converted(dataset.training().images, shape), dataset.training().labels}, class_count,
      random.fork("held out"));

  data::Budget budget = options.budget;
  if (!budget.count && !budget.seconds) budget.count = default_steps(images.train.count());
  oracle::RefereeOptions referee_options{budget, options.acgan.reduced_precision};
  if (budget.count) referee_options.budget.count = (*budget.count + 1) / 2;
  if (budget.seconds)
    referee_options.budget.seconds = *budget.seconds * (options.referee_only ? 0.9 : kRefereeShare);
  const auto [referee, guide] =
      oracle::train_referee(images, class_count, referee_options, random.fork("referee"), monitor);
  GeneratorFile file{.shape = shape, .class_names = dataset.class_names, .referee = referee};
  if (options.referee_only || monitor.stop_requested()) return file;
  checkpoint(file);

  const data::Stopwatch measuring;
  const QualityMeter meter(file.referee, images, random.fork("quality"));
  // The final measurements take about six times as long as the meter's start.
  const double reserve = 6 * measuring.seconds() + 1;
  VarietyLoss variety(guide, images.train, class_count, options.variety_weight,
                      options.acgan.reduced_precision, random.fork("variety"));
  AcganOptions acgan = options.acgan;
  acgan.budget = budget;
  if (budget.seconds)
    acgan.budget.seconds =
        std::max(*budget.seconds / 4, *budget.seconds - clock.seconds() - reserve);
  const auto generator_of = [&](const AcganState& state, float spread) {
    return Generator(oracle::to_onnx(finished_generator(state.generator, options.latent, spread)),
                     shape, class_count, images.train.present_classes(), "the generator");
  };
  const auto store = [&](const AcganState& state, float spread) -> const Generator& {
    file.discriminator = oracle::to_onnx(state.discriminator);
    file.steps = state.steps;
    return file.generator.emplace(generator_of(state, spread));
  };
  const AcganState last =
      train_acgan(images.train, {shape, class_count, options.latent, options.width}, acgan,
                  {&variety}, random.fork("acgan"), monitor, [&](const AcganState& state) {
                    store(state, 1);
                    checkpoint(file);
                  });
  const float spread = choose_spread(meter, file.referee.calibration,
                                     [&](float tried) { return generator_of(last, tried); });
  file.quality = meter.quality(store(last, spread));
  return file;
}

}  // namespace faultline::gan
