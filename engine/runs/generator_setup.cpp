#include "engine/runs/generator_setup.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/options/option.hpp"
#include "engine/runs/training_run.hpp"
#include "oracle/models/description.hpp"

namespace faultline {
namespace {

constexpr std::size_t kQualityImages = 1000;

bool is_foreign_file(const Path& generator) {
  return is_one_of(extension_of(generator), {".onnx", ".pt", ".pth", ".ts", ".torchscript"});
}

gan::ForeignGenerator::Hints hints_of(const GeneratorOptions& generator) {
  const std::vector<double>& ends = generator.draw_range;
  if (ends.empty()) return {generator.draw_latent};
  if (ends.size() != 2 || ends[0] >= ends[1])
    throw invalid_value("draw-range", fmt::format("{}", fmt::join(ends, ",")),
                        "the values of black and of white, such as --draw-range=-1,1");
  return {generator.draw_latent, std::pair(ends[0], ends[1])};
}

}  // namespace

GeneratorSetup::GeneratorSetup(const SearchOptions& options, data::Dataset& dataset, Path own_path,
                               Job& job)
    : dataset_(dataset), job_(job), output_(options.output), path_(std::move(own_path)) {
  const GeneratorOptions& generator = options.generator;
  const bool lacks_referee = is_foreign_file(generator.path);
  if (lacks_referee && !generator.draw_with.empty())
    throw InputError("--draw-with", "--generator is a generator of your own already",
                     "Give one of them, and a file from `train` as --generator.");
  if (!generator.path.empty() && !lacks_referee) {
    use_file(generator.path);
    info_.given_sha256 = sha256_of_file(path_);
  } else {
    gan::require_trainable(dataset);
    shape_ = data::fitted(dataset.shape(), options.training.size);
  }
  if (lacks_referee || !generator.draw_with.empty())
    open_foreign(lacks_referee ? generator.path : generator.draw_with, generator);
}

void GeneratorSetup::use_file(const Path& path) {
  path_ = path;
  shape_ = file_.emplace(open_generator(path, dataset_, job_)).shape;
}

void GeneratorSetup::forget_tuning() {
  if (file_) file_->tuning.reset();
}

void GeneratorSetup::open_foreign(const Path& path, const GeneratorOptions& options) {
  foreign_ = std::make_unique<gan::ForeignGenerator>(path, dataset_.shape(), dataset_.class_count(),
                                                     hints_of(options));
  job_.note(foreign_->describe() + ". Check that in the run's own-generator.png.");
  info_.own = {oracle::file_hash(path), foreign_->describe()};
}

void GeneratorSetup::use_foreign(gan::GeneratorFile& file) const {
  const data::ImageSource training(dataset_.training(), dataset_, {shape_});
  const data::HeldOutSplit images{
      training.select(data::all_rows(training.count())),
      data::ImageSource(dataset_.measuring(), dataset_, {shape_}).some(kQualityImages)};
  const gan::Generator generator =
      foreign_->under(file.referee, shape_, images.train.present_classes());
  file.generator = generator;
  file.quality = gan::QualityMeter(file.referee, images, Random(0)).quality(generator);
  file.tuning.reset();
  file.steps = 0;
}

void GeneratorSetup::prepare(gan::TrainOptions training) {
  if (!file_) {
    const Stopwatch clock;
    training.referee_only |= is_foreign();
    job_.say(fmt::format("No generator file was given, so {} is trained first, and kept as {}.",
                         training.referee_only ? "a referee" : "one", path_.native()));
    file_ = train_and_save(dataset_, training, path_, Resuming(output_), job_);
    shape_ = file_->shape;
    training_seconds_ = clock.seconds();
  }
  if (foreign_ && !job_.stop_requested()) use_foreign(*file_);
}

}  // namespace faultline
