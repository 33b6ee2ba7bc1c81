#include "oracle/models/stated_settings.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

#include "core/error.hpp"
#include "core/limits.hpp"
#include "core/text.hpp"
#include "oracle/importers/pretrained.hpp"

namespace faultline::oracle {
namespace {

using Settings = nlohmann::json;

/// From this size on, transformers' ConvNeXt processor does not crop.
constexpr int kLeastUncropped = 384;

struct StatedInput {
  Scaling scaling;
  std::optional<std::array<int, 2>> size;
  data::Resizing resizing;
};

void require_usable(bool holds, const std::string& key) {
  if (!holds) throw std::invalid_argument(key);
}

int side_of(double side) {
  require_usable(side >= 1 && side <= limits::kImageSide, "size");
  return static_cast<int>(side);
}

std::vector<float> channel_values(const Settings& settings, const char* key, float usual) {
  const Settings given = settings.value(key, Settings(usual));
  std::vector<float> values =
      given.is_array() ? given.get<std::vector<float>>() : std::vector{given.get<float>()};
  require_usable(values.size() == 1 || values.size() == 3, key);
  if (std::ranges::count(values, values[0]) == 3) values.resize(1);
  return values;
}

StatedInput timm_input(const Settings& settings) {
  const auto [channels, height, width] = settings.at("input_size").get<std::array<double, 3>>();
  const double kept = settings.value("crop_pct", 0.875);
  const std::string mode = settings.value("crop_mode", "center");
  const auto* filter =
      std::ranges::find(data::kFilterNames, settings.value("interpolation", "bicubic"));
  require_usable(mode == "center" || mode == "squash", "crop_mode");
  require_usable(filter != data::kFilterNames.end(), "interpolation");
  require_usable(kept > 0 && kept <= 1, "crop_pct");
  return {{.mean = channel_values(settings, "mean", 0),
           .deviation = channel_values(settings, "std", 1)},
          std::array{side_of(height), side_of(width)},
          {{side_of(height / kept), side_of(width / kept)},
           mode == "center",
           static_cast<data::Filter>(filter - data::kFilterNames.begin())}};
}

/// From a number, a pair, or an object with a height and a width or a shortest edge.
std::array<int, 2> stated_size(const Settings& size) {
  if (size.is_array()) return {side_of(size.at(0)), side_of(size.at(1))};
  if (size.contains("height")) return {side_of(size.at("height")), side_of(size.at("width"))};
  const int side = side_of(size.is_object() ? size.at("shortest_edge") : size);
  return {side, side};
}

StatedInput transformers_input(const Settings& settings) {
  using enum data::Filter;
  StatedInput input;
  const double factor =
      settings.value("do_rescale", true) ? settings.value("rescale_factor", 1.0 / 255) : 1;
  input.scaling.range = static_cast<float>(255 * factor);
  require_usable(factor > 0, "rescale_factor");
  if (settings.value("do_normalize", true)) {
    input.scaling.mean = channel_values(settings, "image_mean", 0.5F);
    input.scaling.deviation = channel_values(settings, "image_std", 0.5F);
  }
  if (!settings.value("do_resize", true) || !settings.contains("size")) return input;

  const int resample = settings.value("resample", 2);
  require_usable(resample >= 0 && resample <= 3, "resample");
  const Settings& size = settings.at("size");
  const std::array<int, 2> sides = stated_size(size);
  input.size = sides;
  input.resizing = {.keeps_aspect = size.contains("shortest_edge"),
                    .filter = std::array{nearest, lanczos, bilinear, bicubic}.at(resample),
                    .floors_crop = true};
  if (settings.value("do_center_crop", false) && settings.contains("crop_size")) {
    input.size = stated_size(settings.at("crop_size"));
    input.resizing.size = sides;
    input.resizing.keeps_aspect |= size.is_number();
  } else if (settings.value("crop_pct", Settings()).is_number()) {
    input.resizing.keeps_aspect = sides[0] < kLeastUncropped;
    if (input.resizing.keeps_aspect)
      input.resizing.size.fill(side_of(sides[0] / settings.value("crop_pct", 1.0)));
  }
  return input;
}

std::vector<std::string> stated_class_names(const Settings& settings) {
  std::vector<std::string> names;
  const Settings listed = settings.value("id2label", settings.value("label_names", Settings()));
  for (std::size_t label = 0; label < listed.size() && listed.is_structured(); ++label) {
    const Settings name =
        listed.is_array() ? listed[label] : listed.value(std::to_string(label), Settings());
    names.push_back(name.is_string() ? name.get<std::string>() : "");
  }
  return names;
}

}  // namespace

void add_stated_settings(Card& card) {
  if (card.scaling && card.resize && !card.labels.empty()) return;
  Path file = card.path.parent_path() / kSettingsFile;
  const Settings model = read_settings(file);
  card.class_names = stated_class_names(model);
  const Settings processor = read_settings(card.path.parent_path() / kPreprocessorFile);
  if (processor.empty() && !model.contains("pretrained_cfg")) return;
  if (!processor.empty()) file.replace_filename(kPreprocessorFile);
  const auto unusable = [&](const std::string& what) {
    return InputError(
        file, what + " cannot be followed",
        "State the model's preprocessing, `resize` and `labels` in a card (docs/models.md).");
  };
  StatedInput input;
  try {
    input =
        processor.empty() ? timm_input(model.at("pretrained_cfg")) : transformers_input(processor);
    require_usable(std::ranges::min(input.scaling.deviation) > 0, "std");
  } catch (const std::invalid_argument& key) {
    throw unusable("its " + quote(key.what()));
  } catch (const Settings::exception&) {
    throw unusable("a value of a wrong type, or a missing size,");
  }
  if (!card.scaling) {
    card.scaling = input.scaling;
    card.has_scaling_from_settings = true;
  }
  if (card.resize || !input.size) return;
  card.resize = input.size;
  if (!card.resizing) card.resizing = input.resizing;
}

}  // namespace faultline::oracle
