#include "oracle/importers/keras/model.hpp"

#include <list>
#include <map>
#include <variant>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "oracle/importers/keras/layers.hpp"

namespace faultline::oracle::keras {
namespace {

constexpr const char* kExportCure =
    "In Python, where the model loads, export it to ONNX:\n"
    "  model.export(\"model.onnx\", format=\"onnx\")   # Keras 3\n"
    "  tf2onnx.convert.from_keras(model, output_path=\"model.onnx\")   # Keras 2\n"
    "Or run it as it is, through a card with `command =` (docs/models.md).";
/// A layer that is called several times may need a pass over the layers for each call.
constexpr int kMostPasses = 256;

/// Keras wraps tuples, shapes and NumPy values in objects; this unwraps them as they are parsed.
bool unwrap(int depth, Json::parse_event_t event, Json& parsed) {
  if (depth > limits::kJsonDepth) throw GraphError("it is nested past the limit of 200 levels");
  // Any setting may be read as an int, which is undefined for a larger number.
  if (parsed.is_number_float()) parsed = std::clamp(parsed.get<double>(), -2e9, 2e9);
  if (event != Json::parse_event_t::object_end) return true;
  const Json kind = parsed.value("class_name", parsed.value("type", Json()));
  if (kind == "__tuple__" || kind == "__numpy__" || kind == "__tensor__" || kind == "TensorShape" ||
      kind == "ndarray") {
    const Json inner = parsed.value("config", parsed);
    parsed = inner.is_object() ? inner.value("items", inner.value("value", Json())) : inner;
  }
  return true;
}

const Json& layers_of(const Json& model) {
  const Json& config = model.at("config");
  return config.is_array() ? config : config.at("layers");
}

bool is_model(const Json& layer) {
  const Json& config = layer.at("config");
  return layer.at("class_name") == "Sequential" ||
         (config.contains("layers") && config.contains("output_layers"));
}

/// From a layer's dtype policy, which is a name or an object that holds one.
Precision precision_of(const Json& config) {
  const std::string policy = config.is_object() ? config.value("dtype", Json()).dump() : "";
  if (policy.find("bfloat16") != std::string::npos) return Precision::bfloat16;
  return policy.find("float16") != std::string::npos ? Precision::float16 : Precision::float32;
}

/// An output of one call of a layer.
struct Link {
  std::string layer;
  int call = 0;
  std::size_t output = 0;
};
/// A tensor, or plain numbers.
using Argument = std::variant<Link, Weight>;

/// A number, or lists of numbers within lists.
bool is_constant(const Json& node) {
  return node.is_number() ||
         (node.is_array() && !node.empty() && std::ranges::all_of(node, is_constant));
}

/// Finds the tensors and numbers among a call's arguments, as any version of Keras nests them.
void collect(const Json& node, std::vector<Argument>& found) {
  if (is_constant(node)) {
    found.emplace_back(to_constant(node));
  } else if (node.is_array() && node.size() >= 3 && node[0].is_string()) {
    if (node[0] == "_CONSTANT_VALUE") {
      collect(node[2], found);
    } else {
      found.emplace_back(Link{node[0], node[1], node[2]});
    }
    if (node.size() > 3 && node[3].contains("y")) collect(node[3]["y"], found);
  } else if (node.contains("args")) {
    collect(node["args"], found);
    collect(node.value("kwargs", Json()), found);
  } else if (node.contains("keras_history")) {
    collect(node["keras_history"], found);
  } else if (node.contains("class_name")) {
    collect(node.at("config"), found);
  } else if (node.is_structured()) {
    for (const Json& part : node) collect(part, found);
  }
}

std::vector<Argument> arguments_in(const Json& node) {
  std::vector<Argument> found;
  collect(node, found);
  return found;
}

Shape input_shape(const Json& model, data::ImageShape images) {
  Json declared;
  for (const Json* layer = &model; declared.is_null(); layer = &layers_of(*layer).at(0)) {
    const Json& config = layer->at("config");
    for (const char* key : {"build_input_shape", "batch_shape", "batch_input_shape"}) {
      if (config.contains(key) && config[key].is_array()) declared = config[key];
    }
    if (!is_model(*layer)) break;
  }
  if (declared.is_null() && model.contains("build_config"))
    declared = model["build_config"].value("input_shape", Json());
  Shape shape{images.height, images.width, images.channels};
  if (declared.is_null()) return shape;
  const bool channels_first =
      declared.size() == 4 && declared[3].is_null() && !declared[1].is_null();
  if (channels_first) std::ranges::rotate(shape, shape.end() - 1);
  shape.resize(std::max<std::size_t>(declared.size(), 1) - 1, 1);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!declared.at(axis + 1).is_null()) shape[axis] = declared[axis + 1];
  }
  return shape;
}

class Builder {
 public:
  Builder(const SavedModel& saved, Graph& graph) : saved_(saved), graph_(graph) {}

  std::vector<Tensor> call_model(const Json& model, std::vector<Tensor> inputs,
                                 const LayerPath& path) {
    if (std::ssize(path) > limits::kModelDepth)
      throw GraphError("its models are nested past the limit of 16");
    std::map<std::string, int> counts;
    std::list<Call> calls;
    for (const Json& layer : layers_of(model)) {
      const std::string kind = layer.at("class_name");
      const Json& config = layer.at("config");
      LayerPath inner = path;
      inner.push_back({layer.value("name", config.is_object() ? config.value("name", "") : ""),
                       kind, counts[kind]++});
      if (kind == "InputLayer") continue;
      if (model.at("class_name") == "Sequential") {
        inputs = call_layer(layer, inputs, inner);
        continue;
      }
      int number = 0;
      for (const Json& node : layer.at("inbound_nodes"))
        calls.push_back({&layer, inner, number++, arguments_in(node)});
    }
    return model.at("class_name") == "Sequential"
               ? inputs
               : wire(model.at("config"), inputs, std::move(calls));
  }

 private:
  struct Call {
    const Json* layer;
    LayerPath path;
    int number;
    std::vector<Argument> arguments;
  };

  /// Makes the calls of a functional model, each once its inputs are there.
  std::vector<Tensor> wire(const Json& config, const std::vector<Tensor>& inputs,
                           std::list<Call> calls) {
    const std::vector<Argument> sources = arguments_in(config.at("input_layers"));
    const std::vector<Argument> sinks = arguments_in(config.at("output_layers"));
    if (sources.size() != inputs.size()) {
      throw GraphError(
          fmt::format("it takes {} inputs where {} are given", sources.size(), inputs.size()));
    }
    // Some versions number a nested model's calls from 1, so each layer's lowest number is its
    // first.
    std::map<std::string, std::int64_t> first_call;
    const auto note_links = [&](const std::vector<Argument>& arguments) {
      for (const Argument& argument : arguments) {
        if (const Link* link = std::get_if<Link>(&argument)) {
          auto& first = first_call.emplace(link->layer, link->call).first->second;
          first = std::min<std::int64_t>(first, link->call);
        }
      }
    };
    note_links(sinks);
    for (const Call& call : calls) note_links(call.arguments);
    std::map<std::pair<std::string, std::int64_t>, std::vector<Tensor>> results;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      results[{std::get<Link>(sources[i]).layer, 0}] = {inputs[i]};
    const auto key = [&](const Link& link) {
      return std::pair(link.layer, link.call - first_call[link.layer]);
    };
    const auto resolve = [&](const std::vector<Argument>& arguments) {
      std::vector<Tensor> tensors;
      for (const Argument& argument : arguments) {
        const Link* link = std::get_if<Link>(&argument);
        tensors.push_back(link != nullptr ? results.at(key(*link)).at(link->output)
                                          : Tensor{graph_.constant(std::get<Weight>(argument))});
      }
      return tensors;
    };
    for (int pass = 0; !calls.empty(); ++pass) {
      if (pass == kMostPasses)
        throw GraphError("some of its layers are not connected to its input");
      calls.remove_if([&](const Call& call) {
        const bool ready = std::ranges::all_of(call.arguments, [&](const Argument& argument) {
          return !std::holds_alternative<Link>(argument) ||
                 results.contains(key(std::get<Link>(argument)));
        });
        if (ready)
          results[{call.path.back().name, call.number}] =
              call_layer(*call.layer, resolve(call.arguments), call.path);
        return ready;
      });
    }
    return resolve(sinks);
  }

  std::vector<Tensor> call_layer(const Json& layer, const std::vector<Tensor>& inputs,
                                 const LayerPath& path) {
    const auto first = static_cast<Value>(graph_.nodes().size());
    std::vector<Tensor> outputs = add_nodes(layer, inputs, path);
    // Freezing a model marks each of its layers, and one may have been thawed since.
    if (is_model(layer)) return outputs;
    const Json& config = layer.at("config");
    for (Value node = first; node < std::ssize(graph_.nodes()); ++node) {
      graph_.set_frozen(node, config.is_object() && config.value("trainable", Json()) == false);
      graph_.set_precision(node, precision_of(config));
    }
    return outputs;
  }

  std::vector<Tensor> add_nodes(const Json& layer, const std::vector<Tensor>& inputs,
                                const LayerPath& path) {
    if (++layer_calls_ > limits::kLayers) throw GraphError("it has more than 20,000 layers");
    if (is_model(layer)) return call_model(layer, inputs, path);
    const auto& [name, kind, earlier] = path.back();
    if (kind == "TFSMLayer") {
      throw InputError(saved_.name,
                       "it only points at a TensorFlow SavedModel, and holds no weights",
                       "Convert that SavedModel:\n  python -m tf2onnx.convert --saved-model FOLDER "
                       "--output model.onnx");
    }
    try {
      // A user's own class may share a built-in one's name.
      if (const Json module = layer.value("module", Json("keras"));
          !module.is_string() || module.get<std::string>().find("keras") == std::string::npos) {
        throw GraphError("it is a custom layer");
      }
      return {add_layer(
          graph_, {kind, layer.at("config"), inputs, saved_.weights(path), saved_.keras_major})};
    } catch (const GraphError& error) {
      throw InputError(saved_.name,
                       fmt::format("layer {} ({}): {}", quote(name), quote(kind), error.what()),
                       kind == "PruneLowMagnitude"
                           ? "Save it without its wrappers:\n  "
                             "tfmot.sparsity.keras.strip_pruning(model).save(\"model.h5\")"
                           : kExportCure);
    }
  }

  const SavedModel& saved_;
  Graph& graph_;
  std::size_t layer_calls_ = 0;
};

}  // namespace

Graph build_graph(const SavedModel& model, data::ImageShape images) {
  const auto malformed = [&](const std::exception& error) {
    return InputError(model.name, "its architecture is malformed: " + quote(error.what()),
                      kCopyAgain);
  };
  try {
    const Json config = Json::parse(model.config, unwrap);
    if (!is_model(config)) {
      throw GraphError(fmt::format("it is a custom model class, {}, whose code is not in the file",
                                   quote(config.value("class_name", ""))));
    }
    Graph graph(input_shape(config, images));
    for (const Tensor& output : Builder(model, graph).call_model(config, {Tensor{}}, {}))
      graph.add_output(in_keras_order(graph, output));
    if (graph.outputs().empty()) throw GraphError("it has no output");
    return graph;
  } catch (const GraphError& error) {
    throw InputError(model.name, error.what(), kExportCure);
  } catch (const Json::exception& error) {
    throw malformed(error);
  } catch (const std::out_of_range& error) {
    throw malformed(error);
  } catch (const std::bad_variant_access& error) {
    throw malformed(error);
  }
}

}  // namespace faultline::oracle::keras
