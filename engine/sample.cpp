#include <fmt/format.h>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "data/array.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "data/transforms.hpp"
#include "engine/engine.hpp"
#include "engine/inputs/inputs.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/editor_run.hpp"
#include "engine/runs/outputs.hpp"
#include "gan/generator.hpp"
#include "gan/generator_file.hpp"

namespace faultline {
namespace {

constexpr int kLargestEdited = 256;
constexpr int kLargestGrid = 10'000;

void write_set(const data::ImageSet& samples, const std::vector<std::string>& class_names,
               const Path& path) {
  write_file(path, data::encode_zip({{"x.npy", data::encode_npy(samples.images)},
                                     {"y.npy", data::encode_npy(samples.labels)},
                                     {"class_names.npy", data::encode_npy(class_names)}}));
}

/// Each image in the data's order, again and again. Fewer than all have the classes in turn.
data::Rows rows_in_rounds(const data::ImageSource& real, std::size_t count, Job& job) {
  if (count < real.count()) return real.sample(count, {}, job);
  const data::Rows all = real.readable(data::all_rows(real.count()));
  data::Rows rows(count);
  for (std::size_t place = 0; place < count; ++place) rows[place] = all[place % all.size()];
  return rows;
}

/// In a grid, each stands to the right of its source.
SampleResult sample_edits(const SampleOptions& options, std::size_t count, const Path& path,
                          Job& job) {
  const data::Dataset dataset = list_inputs(options.data, job).dataset;
  const std::optional<gan::TrainedCamera> camera = gan::load_camera(options.generator);
  if (camera && camera->info.status == kUnexplained) job.warn(camera->info.text);
  const data::ImageSource real(dataset.measuring(), dataset,
                               {data::fitted(dataset.shape(), kLargestEdited)});
  limits::checked_bytes(
      std::array{camera ? count : std::min(count, real.count()), real.shape().size()}, 2,
      "--count");
  const data::ImageSet sources =
      real.select(camera ? rows_in_rounds(real, count, job) : real.sample(count, {}, job));
  Random random(options.seed);
  const data::ImageSet samples =
      camera ? data::ImageSet{camera->camera.sample(sources.images, random), sources.labels}
             : require_editor(options.generator, dataset).editor.sample(sources, random);
  if (extension_of(path) == ".png") {
    data::Images pairs;
    for (std::size_t row = 0; row < samples.count(); ++row) {
      pairs.append(sources.images[row]);
      pairs.append(samples.images[row]);
    }
    write_file(path, data::encode_png(data::grid_of(
                         pairs, 2 * static_cast<int>(std::ceil(
                                        std::sqrt(static_cast<double>(samples.count()) / 2))))));
  } else {
    write_set(samples, dataset.class_names, path);
  }
  return {path, std::ssize(samples.labels)};
}

}  // namespace

SampleResult sample(const SampleOptions& options, const Context& context) {
  validate(options, sample_table);
  Job job("sample", context, {options, sample_table});
  const Path path = Outputs(job, options.output).file({".npz", ".png"});
  const bool as_grid = extension_of(path) == ".png";
  const std::size_t count = options.count.value_or(as_grid ? 100 : 1000);
  if (as_grid && count > kLargestGrid)
    throw invalid_value("count", std::to_string(count),
                        fmt::format("at most {} for a grid", kLargestGrid));
  if (!options.data.path.empty()) return sample_edits(options, count, path, job);
  if (gan::load_camera(options.generator) || gan::holds_only_editor(options.generator))
    throw InputError(options.generator, "it only changes real images",
                     "Add --data, for the images that it is to change.");
  Random random(options.seed);
  const gan::GeneratorFile file = gan::load_generator_file(options.generator);
  const gan::Generator& generator = file.require_generator(options.generator);

  const data::Extents shape{count, static_cast<std::size_t>(file.shape.height),
                            static_cast<std::size_t>(file.shape.width),
                            static_cast<std::size_t>(file.shape.channels)};
  limits::checked_bytes(shape, 1, "--count");
  if (as_grid) {
    write_file(path, data::encode_png(gan::sample_grid(generator, count, random)));
  } else {
    write_set(generator.sample(count, random), file.class_names, path);
  }
  return {path, static_cast<std::int64_t>(count)};
}

}  // namespace faultline
