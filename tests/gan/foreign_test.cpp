#include "data/transforms.hpp"
#include "gan/foreign_generator.hpp"
#include "oracle/graph/compose.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_CASE("a user's generator makes what PyTorch generates, in each usual form" *
          doctest::test_suite("references")) {
  const Path folder = located("references") / "generators";
  if (lacks(folder)) return;
  const gan::GeneratorFile file =
      gan::load_generator_file(source_file("tests/stored/v1/generator.h5"));
  const data::ImageShape shape{12, 16, 1};
  for (const std::string stem : {"embedded", "one_hot", "dcgan"}) {
    const Path expected = folder / (stem + ".npz");
    const std::vector<float> latents = npz_entry(expected, "z").floats();
    const std::vector<float> pixels = npz_entry(expected, "x").floats();
    for (const char* extension : {".onnx", ".pt"}) {
      const Path path = folder / (stem + extension);
      CAPTURE(path);
      const gan::Generator generator =
          gan::ForeignGenerator(path, shape, 3, {}).under(file.referee, shape, {0, 1, 2});
      REQUIRE(generator.latent_size() * 5 == std::ssize(latents));
      const data::Images generated =
          generator.generate(Eigen::Map<const Matrix>(latents.data(), 5, generator.latent_size()),
                             npz_entry(expected, "y").integers());
      CHECK(std::ranges::equal(generated.pixels, pixels,
                               [](float a, float b) { return std::abs(a - b) < 0.51F; }));
    }
  }
  CHECK_HAS(error_of([&] { gan::ForeignGenerator(folder / "embedded.onnx", shape, 4, {}); }),
            "all 4 classes");
  CHECK_HAS(
      error_of([&] { gan::ForeignGenerator(folder / "dcgan.pt", shape, 3, {.latent_size = 7}); }),
      "--draw-latent");
}

TEST_CASE("a user's generator drives a search that replays, and a classifier is no generator" *
          doctest::test_suite("apps")) {
  // Without a class, it blends eight real images.
  const data::ImageSet real = data::load_dataset(split_data()).training();
  const Matrix images = data::to_planar(real.images.view().slice(0, 8)).transpose();
  oracle::Graph graph({8});
  const oracle::Value shares =
      graph.apply(oracle::Op::softmax, graph.affine(oracle::Graph::kInput, 4, 0));
  graph.add_output(
      "image", oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {shares}},
                                {{784, 8}, {images.data(), images.data() + images.size()}}, {}));
  const Path run = scratch();
  succeeded(example_diff(run, {"--draw-with", saved(graph), "--method", "nsga2", "--variant",
                               "latent", "--queries", "3000"}));
  CHECK_HAS(sound_summary(run)["generator"]["own"]["form"].get<std::string>(),
            "8 latent values and no class");
  CHECK(std::filesystem::exists(run / "own-generator.png"));
  CHECK(faultline({"replay", run}).status == 0);
  CHECK_HAS(refusal(example_diff(scratch(), {"--draw-with", source_file("examples/pruned.onnx")})),
            "latent vector");
}

}  // namespace faultline::tests
