// What was not decided, guessed or measured is never a pass.
#include <onnx/onnx_pb.h>

#include "data/dataset.hpp"
#include "data/sets.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/models/network.hpp"
#include "tests/apps/cli.hpp"
#include "tests/fixtures.hpp"
#include "tests/support.hpp"

namespace faultline::tests {
namespace {

/// A copy of an ONNX model, to which nodes are added.
class Appended {
 public:
  explicit Appended(const Path& path = changed_example({})) {
    REQUIRE(model_.ParseFromString(contents(path)));
    for (onnx::NodeProto& node : *graph().mutable_node()) {
      if (node.output(0) == graph().output(0).name()) node.set_output(0, "own");
    }
  }

  onnx::GraphProto& graph() { return *model_.mutable_graph(); }
  std::string op(const std::string& type, const Words& inputs) {
    onnx::NodeProto& node = *graph().add_node();
    node.set_op_type(type);
    for (const std::string& input : inputs) node.add_input(input);
    node.add_output("added " + std::to_string(graph().node_size()));
    return node.output(0);
  }
  std::string constant(const std::vector<float>& values) {
    onnx::TensorProto& tensor = *graph().add_initializer();
    tensor.set_name("constant " + std::to_string(graph().initializer_size()));
    tensor.set_data_type(onnx::TensorProto::FLOAT);
    if (values.size() > 1) tensor.add_dims(std::ssize(values));
    tensor.mutable_float_data()->Assign(values.begin(), values.end());
    return tensor.name();
  }
  /// Scores that never answer class 3.
  std::string harmed() { return op("Add", {"own", constant({0, 0, 0, -99, 0, 0, 0, 0, 0, 0})}); }
  /// With these outputs, each a name and a value.
  Path saved(const std::vector<std::pair<std::string, std::string>>& outputs) {
    const onnx::ValueInfoProto form = graph().output(0);
    graph().clear_output();
    for (const auto& [name, value] : outputs) {
      op("Identity", {value});
      graph().mutable_node()->rbegin()->set_output(0, name);
      *graph().add_output() = form;
      graph().mutable_output()->rbegin()->set_name(name);
    }
    return written(scratch() / "appended.onnx", model_.SerializeAsString());
  }

 private:
  onnx::ModelProto model_;
};

Words gate_of(const Path& reference, const Path& candidate, const Words& more = {},
              const Path& data = split_data()) {
  return with({"gate", reference, candidate, "--data", data, "--edits", "exposure", "--queries",
               "4000", "--json", "-o", scratch()},
              more);
}

Reply gated(const Path& candidate, const Words& more = {}) {
  return faultline(gate_of(source_file("examples/original.onnx"), candidate, more));
}

Path with_card(const Path& model, const std::string& lines) {
  return written(scratch() / "card.ini", "path = " + model.native() + "\n" + lines);
}

/// One sigmoid for whether a garment is a shirt, whose log-odds are multiplied by `sharpness`.
Path shirt_detector(float sharpness) {
  return changed_example([=](oracle::Graph& graph, oracle::Value logits) {
    oracle::Weight weights = oracle::Weight::filled({1, 10}, 0);
    weights.values[6] = 1;
    const oracle::Value shirt = oracle::weighted(
        graph, {.op = oracle::Op::dense, .inputs = {graph.apply(oracle::Op::softmax, logits)}},
        weights, {});
    return graph.apply(oracle::Op::sigmoid, graph.affine(shirt, 4 * sharpness, -2 * sharpness));
  });
}

}  // namespace

TEST_SUITE_BEGIN("apps");

TEST_CASE("the candidate's output is the one that is read of the reference") {
  Appended both_sound;
  const Path reference = both_sound.saved({{"main", "own"}, {"aux", "own"}});
  for (const bool is_reversed : {false, true}) {
    Appended candidate;
    std::vector<std::pair<std::string, std::string>> outputs{{"main", candidate.harmed()},
                                                             {"aux", "own"}};
    if (is_reversed) std::ranges::reverse(outputs);
    const Path path = candidate.saved(outputs);
    CHECK(check_named(faultline(gate_of(reference, path)), "classes")["verdict"] == "fail");
    if (!is_reversed) CHECK(gated(path).status == 1);
  }

  // Nothing says which of the reference's two is deployed, and under one the candidate is broken.
  Appended harmed_aux;
  const Path candidate = harmed_aux.saved({{"main", "own"}, {"aux", harmed_aux.harmed()}});
  const Reply open = faultline(gate_of(reference, candidate));
  CHECK(open.status == 3);
  CHECK_HAS(check_named(open, "guesses")["reason"], "`output = aux`");
  CHECK(faultline(gate_of(with_card(reference, "output = main"), candidate)).status == 0);
}

TEST_CASE("a candidate fails if only it uses its batch or random numbers, or clips or softens") {
  Appended batch;
  const std::string mean = batch.op("ReduceMean", {"own"});
  Appended random;
  Appended twice;
  Appended clipping;
  // Bytes that reach a quarter of white, as after a calibration on dark images.
  const std::string input = clipping.graph().input(0).name();
  const std::string step = clipping.constant({0.001F});
  const std::string clipped =
      clipping.op("DequantizeLinear", {clipping.op("QuantizeLinear", {input, step}), step});
  auto& nodes = *clipping.graph().mutable_node();
  std::rotate(nodes.pointer_begin(), nodes.pointer_end() - 2, nodes.pointer_end());
  for (int at = 2; at < nodes.size(); ++at)
    std::ranges::replace(*nodes[at].mutable_input(), input, clipped);
  const Path reference = with_card(source_file("examples/original.onnx"), "range = 1");
  for (const auto& [name, path] :
       {std::pair("batches",
                  batch.saved({{"y", batch.op("Mul", {"own", batch.op("Abs", {mean})})}})),
        {"random numbers",
         random.saved({{"y", random.op("Add", {"own", random.op("RandomNormalLike", {"own"})})}})},
        {"softmax", twice.saved({{"y", twice.op("Softmax", {twice.op("Softmax", {"own"})})}})},
        {"input range", clipping.saved({{"y", "own"}})}}) {
    const Reply reply = faultline(gate_of(reference, path));
    CHECK_MESSAGE(check_named(reply, name)["verdict"] == "fail", reply.out);
    CHECK_HAS(reply.json()["summary"], check_named(reply, name)["reason"].get<std::string>());
  }
}

TEST_CASE("a verdict names its guesses, each change of interface and the kind of change") {
  const Reply softened = gated(changed_example([](oracle::Graph& graph, oracle::Value logits) {
    return graph.apply(oracle::Op::softmax, logits);
  }));
  CHECK(softened.status == 0);
  CHECK_HAS(softened.json()["summary"], "scores probabilities, against logits");
  CHECK(softened.json()["weakness_search"]["change"] == "conversion");
  const Path unmarked = changed_example({});
  CHECK_HAS(faultline(gate_of(unmarked, unmarked)).json()["summary"],
            "the preprocessing (x/255) is a guess");

  const Path pruned = source_file("examples/pruned.onnx");
  CHECK(gated(pruned).json()["weakness_search"]["change"] == "retraining");
  CHECK_HAS(gated(pruned, {"--change", "conversion"}).json()["summary"], "judged as a conversion");

  Words diff = example_diff(scratch(), {"--queries", "200", "--black-box"});
  diff[2] = changed_example(leaning(6, -3), [](oracle::Graph& graph, oracle::Value x) {
    return graph.affine(x, 1.0F / 255, 0);
  });
  const std::string verdict = succeeded(diff)["verdict"];
  CHECK(verdict.starts_with("changed.onnx is less accurate than original.onnx on real images: "));
  CHECK_HAS(verdict, "scaling 0..255, against x/255");
}

TEST_CASE("a lone output is cut where its card says, and a guess that matters gives no pass") {
  data::ImageSet shirts = example_images();
  for (int& label : shirts.labels) label = label == 6 ? 1 : 0;
  const Path data = saved(shirts, scratch() / "test.npz");
  // The two agree on every image at one half, and nowhere else.
  const Path reference = with_card(shirt_detector(1), "range = 1");
  const Path candidate = shirt_detector(20);
  const Reply guessed = faultline(gate_of(reference, candidate, {}, data));
  CHECK(check_named(guessed, "real images")["regressions"] == 0);
  CHECK(guessed.status == 3);
  CHECK_HAS(check_named(guessed, "threshold")["reason"], "`threshold = 0.");
  const auto status_at = [&](const std::string& threshold) {
    const Path card =
        written(scratch() / "card.ini", contents(reference) + "\nthreshold = " + threshold);
    return faultline(gate_of(card, candidate, {}, data)).status;
  };
  CHECK(status_at("0.5") == 0);
  CHECK(status_at("0.2") == 1);
  CHECK(status_at("12") == 2);
}

TEST_CASE("a gate that fails on real images keeps them, and replay measures them again") {
  const Path worse = changed_example(leaning(6, -2));
  const Words words = gate_of(source_file("examples/original.onnx"), worse, {"--max-drop", "1"});
  const Path folder = words[words.size() - 3];
  const Reply failed = faultline(words);
  REQUIRE((failed.status == 1 && failed.json()["weaknesses"].empty()));
  CHECK_HAS(failed.json()["summary"], "worse on real images of class \"6\"");
  CHECK(succeeded({"export", folder, "-o", scratch() / "set.npz"})["images"] > 20);

  const Reply same = faultline({"replay", folder, worse, "--json"});
  CHECK(same.status == 1);
  const Json loss = same.json()["models"][0]["real_losses"].back();
  CHECK(loss["status"] == "open");
  CHECK(loss["accuracy"].get<double>() ==
        doctest::Approx(summary_in(folder)["real_losses"].back()["accuracy"].get<double>()));
  const Path mended = changed_example({});
  CHECK(faultline({"replay", folder, mended}).status == 0);
  CHECK(faultline({"replay", folder, mended, "--split", "train"}).status == 3);
}

TEST_CASE("replay passes nothing that it has not measured") {
  const Path sound = changed_example({});
  for (const Words& more : {Words{}, {"--limit", "100"}}) {
    const Words words = gate_of(source_file("examples/original.onnx"), sound, more);
    const Reply gate = faultline(words);
    CHECK(gate.status == (more.empty() ? 0 : 3));
    for (const Json& open : gate.json()["undecided"]) CHECK_HAS(open["needs"], "more");
    CHECK(faultline({"replay", words[words.size() - 1 - more.size()], sound}).status == 3);
  }
}

TEST_CASE("gate --resume goes on only with the same gate") {
  const Path run = copied_run();
  const Path sound = changed_example({});
  Words words = gate_of(source_file("examples/original.onnx"), sound, {"--resume"});
  Words into_run = words;
  into_run[words.size() - 2] = run;
  const std::string findings = contents(run / "findings.h5");
  CHECK_HAS(faultline(into_run).err, "the command has changed");
  CHECK((contents(run / "findings.h5") == findings && exists(run / "report.html")));

  CHECK(faultline(words).status == 0);
  CHECK(faultline(words).status == 0);
  words[2] = changed_example(leaning(0, 0.1F));
  CHECK_HAS(faultline(words).err, "a model or its preprocessing has changed");
  CHECK(exists(Path(words[words.size() - 2]) / "gate.json"));
}

TEST_CASE("images that a model may have been trained on give no pass") {
  const Path sound = changed_example({});
  const Path data = scratch();
  const data::ImageSet images = data::load_dataset(split_data()).measuring();
  saved(images, data / "test.npz");
  saved(data::sample_of(images, 500, Random(0)), data / "train.npz");
  const Reply leaking = faultline(gate_of(sound, sound, {}, data));
  CHECK(leaking.status == 3);
  CHECK_HAS(check_named(leaking, "unseen images")["reason"], "500 of the images");
  CHECK(check_named(gated(sound, {"--split", "train"}), "unseen images")["verdict"] ==
        "inconclusive");
}

TEST_CASE("exports in training mode, or that share their weights' file, are refused") {
  Appended training;
  training.op("BatchNormalization", {"own"});
  onnx::AttributeProto& mode = *training.graph().mutable_node()->rbegin()->add_attribute();
  mode.set_name("training_mode");
  mode.set_i(1);
  CHECK_HAS(refusal({"check", training.saved({{"y", "own"}}), "--data", split_data()}),
            "model.eval()");

  Appended external;
  const std::string biased = external.harmed();
  onnx::TensorProto& bias = *external.graph().mutable_initializer()->rbegin();
  bias.clear_float_data();
  bias.set_data_location(onnx::TensorProto::EXTERNAL);
  bias.add_external_data()->set_key("location");
  bias.mutable_external_data(0)->set_value("weights.data");
  const Path model = external.saved({{"y", biased}});
  written(model.parent_path() / "weights.data", std::string(10 * sizeof(float), '\0'));
  const Path renamed = written(model.parent_path() / "old.onnx", contents(model));
  CHECK(succeeded({"check", model, model, "--data", split_data()})["flips"][0]["total"] == 0);
  CHECK_HAS(faultline(gate_of(renamed, model)).err, "both have the same weights");
}

TEST_CASE("a candidate of another input size is cropped in the reference's proportion") {
  oracle::Graph graph({1, 56, 56});
  const oracle::Graph inner =
      oracle::open_network(source_file("examples/original.onnx"), {})->graph({1, 28, 28});
  const oracle::Value halved = graph.add({.op = oracle::Op::average_pool,
                                          .inputs = {oracle::Graph::kInput},
                                          .window = {.size = {2, 2}, .stride = {2, 2}}});
  graph.add_output("logits", graph.append(inner, halved, inner.outputs()[0].second));
  const Words words = gate_of(
      with_card(source_file("examples/original.onnx"), "range = 1\nresize = 28\nshorter_side = 32"),
      saved(graph));
  faultline(words);
  CHECK_HAS(summary_in(words.back())["models"][1]["resizing"], "shorter side 64");
}

TEST_CASE("a model that has collapsed beside a sound one is a result") {
  const Json result =
      succeeded({"check", source_file("examples/original.onnx"),
                 with_card(changed_example(leaning(3, 1e7)), "range = 1"), "--data", split_data()});
  CHECK(result["models"][1]["accuracy"] < 0.15);
}

TEST_SUITE_END();

}  // namespace faultline::tests
