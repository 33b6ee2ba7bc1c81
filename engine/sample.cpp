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

/// In a grid, each stands to the right of its source.
SampleResult sample_edits(const SampleOptions& options, std::size_t count, const Path& path,
                          Job& job) {
  const data::Dataset dataset = list_inputs(options.data, job).dataset;
  const gan::Editor editor = require_editor(options.generator, dataset).editor;
  const data::ImageSource real(dataset.measuring(), dataset,
                               {data::fitted(dataset.shape(), kLargestEdited)});
  limits::checked_bytes(std::array{std::min(count, real.count()), real.shape().size()}, 2,
                        "--count");
  const data::ImageSet sources = real.select(real.sample(count, {}, job));
  Random random(options.seed);
  const data::ImageSet samples = editor.sample(sources, random);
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
  if (gan::holds_only_editor(options.generator))
    throw InputError(options.generator, "it holds only an editor",
                     "Add --data, for the images that it is to edit.");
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
