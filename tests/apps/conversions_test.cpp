

// tests/reference/make_conversions.py saves these files.
#include <cmath>

#include "data/formats/npy.hpp"
#include "data/formats/stream.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/graph.hpp"
#include "oracle/models/network.hpp"
#include "tests/apps/cli.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Path converted(const std::string& name) { return located("references") / "conversions" / name; }

std::vector<float> floats_in(const Path& path) {
  return data::read_npy(*data::open_stream(path)).floats();
}

std::vector<float> predicted(const Path& model, const Words& more, const char* data = "data.npz") {
  const Path path = scratch() / "p.npy";
  succeeded(with({"predict", model, "--data", converted(data), "-o", path}, more));
  return floats_in(path);
}

}  // namespace

TEST_SUITE_BEGIN("references");

TEST_CASE("half precision rounds and overflows as in NumPy and Keras") {
  if (lacks(converted("data.npz"))) return;
  for (const Path name : {"half.onnx", "mixed_float16.keras", "mixed_bfloat16.keras"}) {
    CAPTURE(name);
    const Path card =
        written(scratch() / "card.ini", "range = 1\npath = " + converted(name).native());
    const std::vector<float> expected = floats_in(converted(name).replace_extension(".npy"));
    CHECK(predicted(card, {"--raw"}) == expected);
    CHECK(std::ranges::any_of(expected, [](float value) { return std::isinf(value); }) ==
          (name != "mixed_bfloat16.keras"));
    // A GPU or a stand-in would do neither, so the model must be known for what it is.
    const data::Dataset dataset = data::load_dataset(converted("data.npz"));
    CHECK(oracle::load_models({oracle::card_for(card)}, dataset, oracle::Purpose::predicting)[0]
              .network->facts.bits == 16);
  }
}

TEST_CASE("a quantised input and output are read by their scale and zero point") {
  if (lacks(converted("data.npz"))) return;
  CHECK(std::ranges::equal(predicted(converted("int8.onnx"), {}, "int8.npz"),
                           floats_in(converted("int8.npy")),
                           [](float a, float b) { return std::abs(a - b) < 0.03F; }));
}

TEST_CASE("a frozen Keras layer stays as it is, unless it is unfrozen") {
  if (lacks(converted("data.npz"))) return;
  const auto keeps_first_layer = [](const Words& more) {
    const Path model = scratch() / "new.onnx";
    succeeded(with({"fit", "--from", converted("frozen.h5"), "--data", converted("data.npz"),
                    "--steps", "20", "-o", model},
                   more));
    const oracle::Graph graph = oracle::open_network(model, {})->graph({1, 3, 3});
    return std::ranges::any_of(graph.nodes(), [](const oracle::Node& node) {
      return node.op == oracle::Op::dense &&
             node.weights[0].values == floats_in(converted("frozen.npy"));
    });
  };
  CHECK(keeps_first_layer({}));
  CHECK_FALSE(keeps_first_layer({"--unfreeze"}));
}

TEST_CASE("a custom layer is refused, whatever its name begins with") {
  if (lacks(converted("data.npz"))) return;
  CHECK_HAS(refusal({"check", converted("custom.h5"), "--data", converted("data.npz")}),
            "RandomProjection");
}

TEST_CASE("code is loaded only from a file that the user names") {
  if (lacks(converted("data.npz"))) return;
  const Path run = copied_run();
  const Path script = written(run / "theirs.pt", contents(converted("scripted.pt")));
  written(run / "model-2.ini", "path = theirs.pt\nrange = 1");
  CHECK_HAS(refusal({"replay", run}), "TorchScript, which is code");
  CHECK_HAS(faultline({"replay", run, "--model", script}).out, "answers differ from the run's");
  const Path disguised = written(run / "theirs.onnx", contents(script));
  CHECK_HAS(refusal({"check", disguised, "--data", split_data()}), "rename it to end in .pt");
}

TEST_SUITE_END();

}  // namespace faultline::tests
