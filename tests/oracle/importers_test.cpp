#include "core/ranks.hpp"
#include "core/text.hpp"
#include "data/formats/npy.hpp"
#include "oracle/detection/detect.hpp"
#include "oracle/graph/fusion.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "oracle/importers/keras/model.hpp"
#include "oracle/scores/probabilities.hpp"
#include "oracle/training/adam.hpp"
#include "oracle/training/architectures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

Matrix rows_of(const data::Array& array) {
  const std::vector<float> values = array.floats();
  const auto rows = static_cast<Index>(array.shape.at(0));
  return Eigen::Map<const Matrix>(values.data(), rows, std::ssize(values) / rows);
}

/// The largest difference, as a share of the largest expected value.
float error_between(const Matrix& found, const Matrix& expected) {
  REQUIRE(found.rows() == expected.rows());
  REQUIRE(found.cols() == expected.cols());
  return (found - expected).cwiseAbs().maxCoeff<Eigen::PropagateNaN>() /
         expected.cwiseAbs().maxCoeff();
}

/// Checks each model in a folder against STEM.npz, which its own framework wrote.
int check_against_frameworks(const Path& folder) {
  int checked = 0;
  for (const Path& path : list_folder(folder)) {
    if (!is_one_of(extension_of(path), {".h5", ".keras", ".onnx", ".pt"})) continue;
    CAPTURE(path);
    const Path reference = folder / (split(path.filename().native(), ".")[0] + ".npz");
    const data::Array x = npz_entry(reference, "x");
    const oracle::Shape shape(x.shape.begin() + 1, x.shape.end());
    const Matrix expected = rows_of(npz_entry(reference, "y"));
    const float tolerance = path.native().find("float16") == std::string::npos ? 1e-4F : 5e-3F;
    const auto network = oracle::open_network(path, {});
    network->prepare(shape);
    CHECK(error_between(network->run(rows_of(x), shape).at(0), expected) < tolerance);
    ++checked;
    if (is_one_of(path.stem().native(), {"int8_QDQ", "int8_QOperator"})) {
      // Another runtime may round a value to the next step.
      CHECK(error_between(oracle::forward_on_torch(network->graph(shape))(rows_of(x)).at(0),
                          expected) < 0.03F);
      continue;
    }
    if (contents(reference).find("gradient.npy") == std::string::npos) {
      CHECK_THROWS_AS(std::ignore = network->graph(shape), oracle::GraphError);
      continue;
    }
    REQUIRE_NOTHROW(std::ignore = network->graph(shape));
    CHECK(error_between(oracle::forward_on_torch(network->graph(shape))(rows_of(x)).at(0),
                        expected) < tolerance);
    const at::Tensor input = oracle::to_tensor(rows_of(x), shape).requires_grad_();
    const at::Tensor output = oracle::TorchGraph(network->graph(shape)).forward(input).at(0);
    output.select(1, 0).sum().backward();
    CHECK(error_between(oracle::to_matrix(output), expected) < tolerance);
    CHECK(error_between(oracle::to_matrix(input.grad()),
                        rows_of(npz_entry(reference, "gradient"))) < 10 * tolerance);
  }
  return checked;
}

std::string refusal_of(const Path& path) {
  return error_of([&] { oracle::open_network(path, {})->prepare({1, 12, 10}); });
}

}  // namespace

TEST_SUITE_BEGIN("references");

TEST_CASE("Keras 3 files match Keras in outputs and input gradients") {
  const Path folder = located("references") / "keras";
  if (!lacks(folder)) CHECK(check_against_frameworks(folder) == 14);
}

TEST_CASE("ONNX and TorchScript files match PyTorch in outputs and input gradients") {
  const Path folder = located("references") / "torch";
  if (!lacks(folder)) CHECK(check_against_frameworks(folder) == 37);
}

TEST_CASE("a file that cannot be run is named for what it is, with a way on") {
  const Path folder = located("references");
  if (lacks(folder)) return;
  CHECK_HAS(refusal_of(folder / "keras/refused/only.weights.h5"),
            "weights without an architecture.\nIn Python");
  CHECK_HAS(refusal_of(folder / "keras/refused/lambda.h5"), "(\"Lambda\"): it is a custom layer");
  CHECK_HAS(refusal_of(folder / "keras/refused/custom.keras"), "it is a custom layer.\nIn Python");
  CHECK_HAS(refusal_of(folder / "torch/refused/checkpoint.pth"), "pickled checkpoint");
  CHECK_HAS(refusal_of(folder / "torch/refused/legacy.pt"), "torch.onnx.export");
  CHECK_HAS(refusal_of(folder / "torch/refused/program.pt2"), "torch.export.load");
  CHECK_HAS(refusal_of(folder / "torch/refused/training.pt"), "model.eval()");
  CHECK_HAS(refusal_of(folder / "torch/refused/weightless.onnx"),
            "\"classic.weights\", which is missing");
  CHECK_HAS(refusal_of(folder / "torch/refused/escaping.onnx"), "outside its folder");
  CHECK(oracle::open_network(folder / "torch/classic.external.onnx", {})->facts.files.size() == 2);
}

TEST_SUITE_END();
TEST_SUITE_BEGIN("oracle");

TEST_CASE("Keras 2 files match Keras in outputs and input gradients") {
  CHECK(check_against_frameworks(source_file("tests/stored/keras2")) == 6);
}

TEST_CASE("other formats and damaged models are refused by name") {
  using namespace std::string_literals;
  const Path folder = scratch();
  CHECK_HAS(refusal_of(written(folder / "m.tflite", "\x1c\0\0\0TFL3...."s)), "--tflite");
  CHECK_HAS(refusal_of(written(folder / "saved" / "saved_model.pb", "x").parent_path()),
            "--saved-model");
  CHECK_HAS(refusal_of(written(folder / "m.h5", "version https://git-lfs.github.com/spec/v1\n")),
            "Git LFS pointer");
  CHECK_HAS(refusal_of(folder / "absent.onnx"), "no such file");
  for (const char* name : {"examples/original.onnx", "tests/stored/keras2/keras2_plain.h5",
                           "tests/stored/keras2/keras2_plain.keras"}) {
    const std::string bytes = contents(source_file(name));
    CHECK_HAS(
        refusal_of(written(folder / Path(name).filename(), bytes.substr(0, bytes.size() / 2))),
        "truncated");
  }
}

TEST_CASE("old Sequential configurations load: a bare list, and no input layer") {
  const std::string layers =
      R"([{"class_name": "AveragePooling2D", "config": {"batch_input_shape": [null, 1, 3, 1], "pool_size": [1, 2], "padding": "same"}},
                                 {"class_name": "Flatten", "config": {}}])";
  for (const std::string& config : {layers, R"({"layers": )" + layers + "}"}) {
    const oracle::Graph graph = oracle::keras::build_graph(
        {"m.h5", R"({"class_name": "Sequential", "config": )" + config + "}", 2,
         [](const auto&) { return std::vector<oracle::Weight>{}; }},
        {});
    // TensorFlow pads at the end, and leaves the padding out of the average.
    CHECK(oracle::to_matrix(oracle::TorchGraph(graph).forward(
              oracle::to_tensor(Matrix{{1, 3, 8}}, {1, 3, 1}))[0]) == Matrix{{2, 8}});
  }
  CHECK_HAS(error_of([] { oracle::keras::build_graph({"m.h5", std::string(100'000, '[')}, {}); }),
            "limit");
}

TEST_CASE("the layers that a GAN runs on blocks answer as ONNX Runtime does") {
  for (const int channels : {1, 3}) {
    oracle::Layers net({channels, 6, 8}, Random(1));
    net.conv(5, 4, 2).upsample(channels).output("image");
    net.graph.weight_values(net.top, 1)[0] = 0.5F;
    const Matrix rows = Matrix::Random(2, Index{channels} * 48);
    CHECK(error_between(oracle::forward_on_torch(net.graph)(rows)[0],
                        oracle::Session(net.graph, "").run(rows)[0]) < 1e-5);
  }
}

TEST_CASE("folding batch normalisations changes no answer") {
  Random random(1);
  for (const float least_gain : {0.2F, -1.0F}) {
    oracle::Layers net({5}, random);
    net.dense(24).add({.op = oracle::Op::reshape, .shape = {4, 2, 3}}).batch_norm().relu();
    net.upsample(3).batch_norm().relu().conv(6, 3).max_pool().batch_norm().output("image");
    for (oracle::Value node = 0; node < std::ssize(net.graph.nodes()); ++node) {
      const std::size_t weights = net.graph.nodes()[node].weights.size();
      for (std::size_t i = weights == 4 ? 0 : 1; i < weights; ++i) {
        for (float& value : net.graph.weight_values(node, i))
          value = random.uniform(i == 0 ? least_gain : 0.2F, 1);
      }
    }
    const std::string plain = oracle::to_onnx(net.graph);
    const std::string folded = oracle::with_norms_folded(plain);
    CHECK((folded.find("BatchNormalization") == std::string::npos) == (least_gain > 0));
    const Matrix rows = Matrix::Random(4, 5);
    CHECK(error_between(oracle::Session(folded, "").run(rows)[0],
                        oracle::Session(plain, "").run(rows)[0]) < 1e-5);
  }
}

TEST_CASE("a step follows the mean of the ranks' gradients") {
  struct OtherRank final : ranks::Transport {
    [[nodiscard]] int index() const override { return 0; }
    [[nodiscard]] int count() const override { return 2; }
    std::vector<std::string> gather(std::string_view own) override {
      return std::vector(2, std::string(own));
    }
    void add_up(std::span<float> values) override { values[0] -= 7; }
  };
  const at::Tensor weight = oracle::to_tensor(Matrix::Zero(1, 1), {1}).requires_grad_();
  oracle::Adam adam({weight}, 0, 0.99);
  ranks::join(std::make_unique<OtherRank>());
  adam.minimise(weight.sum(), 0.5);
  ranks::leave();
  CHECK(adam.state()[0].item().toFloat() == doctest::Approx(-3));
  CHECK(weight.item().toFloat() == doctest::Approx(0.5));
}

TEST_CASE("each architecture answers alike on both executors, and after a trip through ONNX") {
  for (const std::string& name : oracle::architecture_names()) {
    CAPTURE(name);
    const data::ImageShape images{9, 14, 3};
    const oracle::Shape shape = oracle::planar_shape(images);
    const oracle::Graph graph = oracle::make_classifier(name, images, 4, Random(1));
    const Matrix rows = Matrix::Random(3, 378);
    const auto on_torch = [&](const oracle::Graph& run) {
      return oracle::to_matrix(oracle::TorchGraph(run).forward(oracle::to_tensor(rows, shape))[0]);
    };
    const auto network =
        oracle::open_network(written(scratch() / "m.onnx", oracle::to_onnx(graph)), images);
    CHECK(error_between(network->run(rows, shape)[0], on_torch(graph)) < 1e-4F);
    CHECK(error_between(on_torch(network->graph(shape)), on_torch(graph)) < 1e-4F);
  }
}

TEST_SUITE_END();

TEST_CASE("other people's models match their frameworks, and their preprocessing is found" *
          doctest::test_suite("shared")) {
  const Path shared = located("shared");
  const std::map<std::string, Path> sources{
      {"mnist", shared / "data/mnist"},
      {"cifar10", shared / "data/cifar10"},
      {"fashion-mnist", source_file("examples/fashion-mnist")}};
  const std::map<std::string, std::string> cards{
      {"x/255", "range = 1"},
      {"raw 0..255", "range = 255"},
      {"(x/255-0.1307)/0.3081", "mean = 0.1307\nstd = 0.3081"},
      {"(x/255-0.5)/0.5", "mean = 0.5\nstd = 0.5"},
      {"(x/255-[0.485,0.456,0.406])/[0.229,0.224,0.225]",
       "mean = 0.485, 0.456, 0.406\nstd = 0.229, 0.224, 0.225"},
      {"x/255 - per-pixel train mean (data/cifar10/train_mean_image.npy)",
       "pixel_mean = " + (shared / "data/cifar10/train_mean_image.npy").native()}};
  if (lacks(shared / "models")) return;
  std::map<std::string, data::Dataset> datasets;
  for (const auto& [name, path] : sources) datasets[name] = data::load_dataset(path);
  for (const std::string& line : split(contents(shared / "models/manifest.tsv"), "\n")) {
    const std::vector<std::string> cells = split(line, "\t");
    if (cells[0] == "file") continue;
    const Path path = shared / "models" / cells[0];
    CAPTURE(path);
    const data::Dataset& dataset = datasets.at(cells[2]);
    if (cells[4] == "-" || cells[1].find("weights-only") != std::string::npos) {
      CHECK_HAS(refusal_of(path), cells[4] == "-" ? "SavedModel" : "without an architecture");
      continue;
    }
    const data::ImageView images = dataset.measuring().images;
    const Path card =
        written(scratch() / "card.ini", "path = " + path.native() + "\n" + cards.at(cells[4]));
    const oracle::Model stated =
        oracle::load_models({oracle::card_for(card)}, dataset, oracle::Purpose::predicting)[0];
    const Matrix expected =
        rows_of(data::read_npy(*data::open_stream(path.native() + ".expected.npy")));
    const bool int8 = cells[0].find("int8") != std::string::npos;
    const Matrix outputs = stated.raw_outputs(images.slice(0, 64));
    for (Index row = 0; row < 64; ++row) CHECK(top_class(outputs, row) == top_class(expected, row));
    // The int8 outputs were recorded on AVX2, whose sums saturate where those of VNNI do not.
    if (!int8 || read_start("/proc/cpuinfo", 1 << 16).find("vnni") == std::string::npos) {
      CHECK((outputs - expected).cwiseAbs().maxCoeff() < 1e-4F);
    }
    const oracle::Model bare = oracle::load_models({oracle::card_for(path)}, dataset)[0];
    const double accuracy = oracle::accuracy(bare.log_probabilities(images.slice(0, 2000)),
                                             std::span(dataset.measuring().labels).first(2000));
    CHECK(std::abs(accuracy - std::stod(cells[6])) <= 0.01);
    if (!int8) CHECK_NOTHROW(std::ignore = bare.graph(dataset.shape()));
  }
  const auto twins =
      oracle::load_models({oracle::card_for(shared / "models/onnxzoo_mnist.onnx"),
                           oracle::card_for(shared / "models/onnxzoo_mnist-12-int8.onnx")},
                          datasets.at("mnist"));
  CHECK(twins[0].scaling.range == 255);
}

}  // namespace faultline::tests
