#include "tests/fixtures.hpp"

#include <onnx/onnx_pb.h>

#include "gan/training.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/models/network.hpp"
#include "oracle/training/architectures.hpp"
#include "oracle/training/fit.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

data::Dataset dataset_of(data::ImageSet set, int classes) {
  return {.path = "bars",
          .class_names = data::numbered_classes(classes),
          .splits = {{data::Split::whole, std::move(set)}}};
}

oracle::Graph trained_on(const data::ImageSet& set, int classes, std::int64_t steps,
                         std::uint64_t seed) {
  Monitor silent;
  return oracle::fit(oracle::make_classifier("lenet4", set.images.shape, classes, Random(seed)),
                     set, {.budget = {steps}}, Random(seed), silent)
      .graph;
}

Path saved(const oracle::Graph& graph, const std::string& name) {
  return written(scratch() / name, oracle::to_onnx(graph));
}

std::string as_black_box(const std::string& onnx) {
  onnx::ModelProto model;
  REQUIRE(model.ParseFromString(onnx));
  onnx::GraphProto& graph = *model.mutable_graph();
  std::string value = graph.output(0).name();
  for (const char* op : {"Asinh", "Sinh"}) {
    onnx::NodeProto& node = *graph.add_node();
    node.set_op_type(op);
    node.add_input(std::exchange(value, op));
    node.add_output(value);
  }
  graph.mutable_output(0)->set_name(value);
  return model.SerializeAsString();
}

Path changed_example(const Stage& after, const Stage& before) {
  const oracle::Graph original =
      oracle::open_network(source_file("examples/original.onnx"), {})->graph({1, 28, 28});
  oracle::Graph graph({1, 28, 28});
  const oracle::Value pixels =
      before ? before(graph, oracle::Graph::kInput) : oracle::Graph::kInput;
  const oracle::Value logits = graph.append(original, pixels, original.outputs()[0].second);
  graph.add_output("logits", after ? after(graph, logits) : logits);
  return saved(graph, "changed.onnx");
}

Stage leaning(int label, float amount) {
  return [=](oracle::Graph& graph, oracle::Value logits) {
    oracle::Weight bias = oracle::Weight::filled({10}, 0);
    bias.values[label] = amount;
    return graph.combine(oracle::Op::add, logits, graph.constant(bias));
  };
}

oracle::Value swapped(oracle::Graph& graph, oracle::Value logits) {
  oracle::Weight swap = oracle::Weight::filled({10, 10}, 0);
  for (std::size_t row = 0; row < 10; ++row) swap.values[10 * row + (row < 2 ? 1 - row : row)] = 1;
  return oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {logits}}, swap, {});
}

Path blind_to_hazy_trousers() {
  return changed_example([](oracle::Graph& graph, oracle::Value logits) {
    const oracle::Value negated = graph.flatten(graph.affine(oracle::Graph::kInput, -1, 0));
    const oracle::Value darkest = oracle::reduced(graph, oracle::Op::max, negated, {0}, true);
    oracle::Weight weights = oracle::Weight::filled({10, 1}, 0);
    weights.values[1] = -1000;
    const oracle::Value excess =
        graph.apply(oracle::Op::clip, graph.affine(darkest, -100, -6), 0, 1);
    return graph.combine(
        oracle::Op::add, logits,
        oracle::weighted(graph, {.op = oracle::Op::dense, .inputs = {excess}}, weights, {}));
  });
}

std::vector<oracle::AnswerPair> differences(int second_wrong, int first_wrong, int images) {
  std::vector<oracle::AnswerPair> pairs(images);
  for (int row = 0; row < images; ++row)
    pairs[row] = {0, row >= images - first_wrong ? 1 : 0, row < second_wrong ? 1 : 0, row};
  return pairs;
}

const oracle::Graph& weak_model() {
  static const oracle::Graph graph = trained_on(bars(12), 3, 30);
  return graph;
}

const gan::GeneratorFile& bars_generator() {
  static const gan::GeneratorFile file =
      gan::load_generator_file(fixture("trained/bars.h5", [](const Path& path) {
        Monitor silent;
        gan::save_generator_file(
            gan::train(dataset_of(bars(900)), {.budget = {1000}, .latent = 8, .width = 48}, silent,
                       [](const auto&) {}),
            path);
      }));
  return file;
}

}  // namespace faultline::tests
