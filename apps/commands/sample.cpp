#include <fmt/format.h>

#include "apps/cli/command.hpp"
#include "apps/options/inputs.hpp"
#include "apps/options/outputs.hpp"
#include "data/formats/npy.hpp"
#include "data/formats/picture.hpp"
#include "data/formats/zip.hpp"
#include "data/limits.hpp"
#include "data/text.hpp"
#include "gan/generator_file.hpp"

namespace faultline::apps {
namespace {

Exit run_sample(const Arguments& arguments, Console& console) {
  const Path path = output_file(arguments, {".npz", ".png"});
  const bool as_grid = data::extension_of(path) == ".png";
  const auto asked = arguments.count("count", 1, as_grid ? 10'000 : 100'000'000);
  data::Random random(seed_of(arguments));
  const Path source = arguments.operands()[0];
  const gan::GeneratorFile file = gan::load_generator_file(source);
  const gan::Generator& generator = file.require_generator(source);
  const std::size_t count = asked.value_or(as_grid ? 100 : 1000);
  const data::Extents shape{count, static_cast<std::size_t>(file.shape.height),
                            static_cast<std::size_t>(file.shape.width),
                            static_cast<std::size_t>(file.shape.channels)};
  data::limits::checked_bytes(shape, 1, "--count");
  if (as_grid) {
    data::write_file(path, data::encode_png(gan::sample_grid(generator, count, random)));
  } else {
    const data::ImageSet samples = generator.sample(count, random);
    data::write_file(
        path, data::encode_zip({{"x.npy", data::encode_npy({samples.images.pixels.data(), shape})},
                                {"y.npy", data::encode_npy(samples.labels)},
                                {"class_names.npy", data::encode_npy(file.class_names)}}));
  }
  console.result(fmt::format("Wrote {} samples to {}.\n",
                             data::with_commas(static_cast<std::int64_t>(count)), path.native()),
                 {{"output", path}, {"samples", count}});
  return kDone;
}

}  // namespace

Command sample_command() {
  return {"sample",
          "gen.h5 -n N -o samples.npz",
          "Draw plain samples from a generator, or a grid of them.",
          1,
          1,
          joined({{{"count,n", "N", "How many, of each class in turn (1,000; 100 for a grid)."}},
                  output_options("FILE", "An .npz of x and y, or a .png grid.")}),
          run_sample,
          {"gen.h5 -o grid.png", "gen.h5 -n 5000 -o samples.npz"}};
}

}  // namespace faultline::apps
