#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

#include "core/path.hpp"
#include "data/images.hpp"
#include "oracle/graph/graph.hpp"

/// Models as timm and transformers save them: settings and weights in one folder.
namespace faultline::oracle {

inline constexpr const char* kSettingsFile = "config.json";
inline constexpr const char* kPreprocessorFile = "preprocessor_config.json";
inline constexpr const char* kWeightsFile = "model.safetensors";

/// The object in a JSON file, or an empty one where there is no such file.
nlohmann::json read_settings(const Path& path);

/// Throws, with the way to export it, unless the `settings` file is of a ResNet, a ViT or a DINOv2.
/// Returns the architecture's name. `name` is for the message.
std::string require_known_architecture(const Path& settings, const std::string& name);

enum class Head : std::uint8_t {
  classifier,  ///< Or the features, where it has none.
  features
};

/// From preprocessed images of this height and width, laid out [C, H, W].
Graph import_pretrained(const Path& weights, data::ImageShape images, Head head = Head::classifier);

}  // namespace faultline::oracle
