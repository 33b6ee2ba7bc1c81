#include <fmt/format.h>

#include "core/limits.hpp"
#include "core/random.hpp"
#include "data/array.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "engine/engine.hpp"
#include "engine/job.hpp"
#include "engine/options/option.hpp"
#include "engine/options/tables.hpp"
#include "engine/runs/outputs.hpp"
#include "gan/generator.hpp"
#include "gan/generator_file.hpp"

namespace faultline {
namespace {

constexpr int kLargestGrid = 10'000;

}  // namespace

SampleResult sample(const SampleOptions& options, const Context& context) {
  validate(options, sample_table);
  const Job job("sample", context);
  const Path path = Outputs(job, options.output).file({".npz", ".png"});
  const bool as_grid = extension_of(path) == ".png";
  const std::size_t count = options.count.value_or(as_grid ? 100 : 1000);
  if (as_grid && count > kLargestGrid)
    throw invalid_value("count", std::to_string(count),
                        fmt::format("at most {} for a grid", kLargestGrid));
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
    const data::ImageSet samples = generator.sample(count, random);
    write_file(path,
               data::encode_zip({{"x.npy", data::encode_npy({samples.images.pixels.data(), shape})},
                                 {"y.npy", data::encode_npy(samples.labels)},
                                 {"class_names.npy", data::encode_npy(file.class_names)}}));
  }
  return {path, static_cast<std::int64_t>(count)};
}

}  // namespace faultline
