#include "apps/options/fitting.hpp"

#include "data/error.hpp"
#include "oracle/graph/onnx_writer.hpp"
#include "oracle/graph/runtime.hpp"

namespace faultline::apps {

data::Budget fit_budget(const Arguments& arguments, std::size_t images, int batch,
                        double usual_epochs) {
  constexpr std::int64_t kFewestUsualSteps = 500;
  const auto steps_for = [&](double epochs) {
    return static_cast<std::int64_t>(std::ceil(epochs * static_cast<double>(images) / batch));
  };
  data::Budget budget{arguments.count("steps"), arguments.seconds("time")};
  if (const auto epochs = arguments.number("epochs", 0.001, 1e4))
    budget.count = std::min(steps_for(*epochs), budget.count.value_or(INT64_MAX));
  if (!budget.count && !budget.seconds)
    budget.count = std::max(kFewestUsualSteps, steps_for(usual_epochs));
  return budget;
}

Option precision_option() {
  return {"precision", "TYPE",
          "Train in float32 or bfloat16 (auto: bfloat16 where the CPU has it)."};
}

bool reduced_precision(const Arguments& arguments) {
  const std::string type = arguments.choice("precision", {"auto", "float32", "bfloat16"});
  return type == "auto" ? oracle::has_fast_bfloat16() : type == "bfloat16";
}

Options fit_options(const std::string& usual_rate) {
  return {{"batch", "N", "Images per step (64)."},
          {"learning-rate", "R", "The peak rate (" + usual_rate + ")."},
          {"augment", "", "Show each image in a random mild pose."},
          {"unfreeze", "", "Also train the Keras layers that are marked as not trainable."},
          precision_option()};
}

oracle::FitOptions read_fit_options(const Arguments& arguments, double usual_rate) {
  oracle::FitOptions options{.reduced_precision = reduced_precision(arguments)};
  options.batch = arguments.size("batch", options.batch, 2, 4096);
  options.learning_rate = arguments.number("learning-rate", 1e-7, 1).value_or(usual_rate);
  if (arguments.flag("augment")) options.poses = data::kMildPose;
  return options;
}

oracle::Graph graph_to_train(const oracle::Model& model, data::ImageShape shape,
                             const Arguments& arguments, Console& console) {
  oracle::Graph graph = require_graph(model, shape, "it cannot be trained");
  int layers = 0;
  int frozen = 0;
  for (oracle::Value value = 0; value < std::ssize(graph.nodes()); ++value) {
    if (arguments.flag("unfreeze")) graph.set_frozen(value, false);
    const oracle::Node& node = graph.nodes()[value];
    if (node.weights.empty() || node.fixed || node.op == oracle::Op::constant) continue;
    ++layers;
    frozen += node.frozen ? 1 : 0;
  }
  if (frozen == layers)
    throw InputError(model.card.source, "none of its layers is trainable", "Give --unfreeze.");
  if (frozen > 0)
    console.note(fmt::format(
        "{} of the {} layers of {} are frozen, and stay so. --unfreeze trains them too.", frozen,
        layers, model.title));
  return graph;
}

oracle::Model saved_model(const oracle::Graph& graph, const Path& path,
                          const data::Dataset& dataset) {
  data::write_file(path, oracle::to_onnx(graph, {oracle::kUnitPixelsMark}));
  return oracle::load_models({oracle::card_for(path)}, dataset, oracle::Purpose::predicting)[0];
}

}  // namespace faultline::apps
