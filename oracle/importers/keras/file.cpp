#include "oracle/importers/keras/file.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <regex>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "data/formats/hdf5.hpp"
#include "data/formats/zip.hpp"
#include "oracle/importers/keras/model.hpp"

namespace faultline::oracle::keras {
namespace {

Weight read_weight(const data::Hdf5Reader& file, const std::string& path) {
  const data::Array array = file.read(path);
  Weight weight{{array.shape.begin(), array.shape.end()}, array.floats()};
  if (size_of(weight.shape) != std::ssize(weight.values))
    throw GraphError("one of its weights is not numbers");
  return weight;
}

int major_version(std::string_view version) {
  return parse_whole(version.substr(0, version.find('.'))).value_or(2);
}

/// Keras splits a long list into `weight_names0`, `weight_names1` and so on.
std::vector<std::string> weight_names(const data::Hdf5Reader& file, const std::string& group) {
  std::vector<std::string> names = file.texts(group, "weight_names");
  for (int part = 0;; ++part) {
    const std::vector<std::string> more = file.texts(group, fmt::format("weight_names{}", part));
    if (more.empty()) return names;
    names.insert(names.end(), more.begin(), more.end());
  }
}

/// A nested model keeps all its weights in one list, each named "[outer/]layer/weight".
std::vector<std::string> weights_of_inner_layer(const std::vector<std::string>& names,
                                                const LayerPath& path) {
  std::map<std::string, std::vector<std::string>> by_scope;
  for (const std::string& name : names)
    by_scope["/" + name.substr(0, name.rfind('/'))].push_back(name);
  std::string ending;
  std::vector<std::string> found;
  // The outer models' names settle it when two inner layers have one name.
  for (const LayerPlace& place : std::views::reverse(path)) {
    ending.insert(0, "/" + place.name);
    std::size_t matches = 0;
    for (const auto& [scope, members] : by_scope) {
      if (scope.ends_with(ending) && ++matches == 1) found = members;
    }
    if (matches == 1) return found;
    if (matches == 0) break;
  }
  if (!found.empty()) throw GraphError("several inner layers have its name");
  return found;
}

/// Theano convolves where the other backends correlate.
void flip_kernel(Weight& kernel) {
  const std::int64_t block = kernel.shape[2] * kernel.shape[3];
  std::ranges::reverse(kernel.values);
  for (auto at = kernel.values.begin(); at != kernel.values.end(); at += block)
    std::reverse(at, at + block);
}

/// Keras's own rule: "DepthwiseConv2D" is "depthwise_conv2d", and "PReLU" is "p_re_lu".
std::string snake_case(const std::string& name) {
  static const std::regex end_of_word(".(?=[A-Z][a-z])|[a-z](?=[A-Z])");
  return lower(std::regex_replace(name, end_of_word, "$&_"));
}

/// An archive files each layer's weights by its class and number, not by its name.
std::vector<Weight> archived_weights(const data::Hdf5Reader& file, const LayerPath& path) {
  // Keras 2.12 and 2.13 use the longer name, and Keras 2 on Windows joins names with backslashes.
  for (const char* list : {"layers", "_layer_checkpoint_dependencies"}) {
    for (const char* separator : {"/", "\\"}) {
      std::string group;
      for (const LayerPlace& place : path) {
        group += fmt::format("{}{}{}{}", group.empty() ? "" : separator, list, separator,
                             snake_case(place.kind));
        if (place.earlier_of_kind > 0) group += fmt::format("_{}", place.earlier_of_kind);
      }
      group += "/vars/";
      if (!file.is_group(group)) continue;
      std::vector<Weight> weights;
      for (const std::string& name : file.children(group))
        weights.push_back(read_weight(file, group + name));
      return weights;
    }
  }
  return {};
}

}  // namespace

Graph import_hdf5(const Path& path, data::ImageShape images) {
  const data::Hdf5Reader file(path);
  const auto text = [&](const char* name) {
    const std::vector<std::string> texts = file.texts("/", name);
    return texts.empty() ? "" : texts[0];
  };
  const int major = major_version(text("keras_version"));
  if (major < 2)
    throw InputError(path, "it was saved by Keras 1", "Load it in Keras 2 and save it again.");
  const bool theano = text("backend") == "theano";
  const auto weights = [&](const LayerPath& layer) {
    const std::string group = "model_weights/" + layer[0].name + "/";
    std::vector<std::string> names = weight_names(file, group);
    if (layer.size() > 1) names = weights_of_inner_layer(names, layer);
    std::vector<Weight> values;
    for (const std::string& name : names) {
      Weight& weight = values.emplace_back(read_weight(file, group + name));
      if (theano && weight.shape.size() == 4) flip_kernel(weight);
    }
    return values;
  };
  return build_graph({path, text("model_config"), major, weights}, images);
}

Graph import_archive(const Path& path, data::ImageShape images) {
  const data::ZipArchive archive(path);
  const std::string config = archive.open("config.json")->read_rest(limits::kTextBytes);
  const std::string metadata = archive.open("metadata.json")->read_rest(limits::kTextBytes);
  const data::Hdf5Reader file(path,
                              archive.open("model.weights.h5")->read_rest(limits::kModelBytes));
  const int major = metadata.find("\"keras_version\": \"2.") == std::string::npos ? 3 : 2;
  return build_graph(
      {path, config, major, [&](const LayerPath& layer) { return archived_weights(file, layer); }},
      images);
}

}  // namespace faultline::oracle::keras
