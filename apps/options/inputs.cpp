#include "apps/options/inputs.hpp"

#include <utility>

#include "data/error.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

/// So many images of each split are read under any --limit, for working out preprocessing.
constexpr std::size_t kLeastLoaded = 2000;

std::optional<data::ImageShape> flat_shape(const Arguments& arguments) {
  const auto text = arguments.text("shape");
  if (!text) return {};
  std::vector<int> sides;
  for (const std::string& side : data::split(*text, "xX,"))
    sides.push_back(data::parse_whole(side).value_or(0));
  if (sides.size() == 2) sides.push_back(1);
  const auto shape = data::ImageShape::of(sides);
  if (!shape) arguments.reject("shape", "height, width and channels, such as 20x30 or 20x30x3");
  return shape;
}

data::LoadOptions load_options(const Arguments& arguments) {
  return {.flat_shape = flat_shape(arguments), .white = arguments.count("white", 1, INT32_MAX)};
}

void drop_unlabelled(data::Dataset& dataset, Console& console) {
  for (const auto& [name, images] : std::exchange(dataset.unlabelled, {}))
    console.note(fmt::format("The split {} has no labels, so it was left out.",
                             data::quote(data::name_of(name))));
}

Inputs load(const Arguments& arguments, Console& console, const std::vector<oracle::Card>& cards,
            oracle::Purpose purpose, bool needs_labels) {
  const auto limit = arguments.count("limit");
  const auto split = data::split_named(arguments.text("split").value_or(""));
  if (arguments.has("split") && !split) arguments.reject("split", "train, val or test");
  data::LoadOptions options = load_options(arguments);
  options.class_names = arguments.text("class-names");
  if (limit) options.limit = std::max<std::size_t>(*limit, kLeastLoaded);
  data::Dataset dataset = data::load_dataset(arguments.path("data"), options);
  for (const std::string& note : dataset.notes) console.note(note);
  std::vector<oracle::Model> models = open_models(cards, dataset, console, purpose);
  if (!needs_labels) dataset.include_unlabelled();
  if (split) dataset.keep_only(*split);
  drop_unlabelled(dataset, console);
  for (auto& [name, set] : dataset.splits) {
    if (!limit) continue;
    if (purpose != oracle::Purpose::predicting && !set.labels.empty())
      set = set.select(data::limited_rows(set.labels, *limit));
    set.truncate(*limit);
  }
  return {std::move(dataset), std::move(models)};
}

}  // namespace

Options data_options() {
  return {{"data", "PATH", "The images: a file or a folder (docs/data.md)."},
          {"split", "NAME", "Use only this split: train, val or test."},
          {"limit", "N",
           "Use only the first N images of each split; evenly by class if those miss one."},
          {"shape", "HxWxC", "The shape of flat rows of pixels that are not square."},
          {"white", "N", "The value of white in pixels of more than 8 bits (from the brightest)."},
          {"class-names", "FILE", "Class names, one per line."}};
}

std::vector<oracle::Model> open_models(const std::vector<oracle::Card>& cards,
                                       const data::Dataset& dataset, Console& console,
                                       oracle::Purpose purpose) {
  if (cards.empty()) return {};
  std::vector<oracle::Model> models = oracle::load_models(cards, dataset, purpose);
  for (const oracle::Model& model : models) {
    for (const std::string& note : model.notes) console.note(note);
    for (const std::string& warning : model.warnings) console.warn(warning);
  }
  return models;
}

Inputs load_inputs(const Arguments& arguments, Console& console,
                   const std::vector<oracle::Card>& cards, oracle::Purpose purpose) {
  return load(arguments, console, cards, purpose, true);
}

Inputs load_images_to_label(const Arguments& arguments, Console& console,
                            const std::vector<oracle::Card>& cards) {
  return load(arguments, console, cards, oracle::Purpose::predicting, false);
}

data::Dataset load_set(const Path& path, const Arguments& arguments, Console& console,
                       bool needs_labels) {
  data::Dataset set = data::load_dataset(path, load_options(arguments));
  for (const std::string& note : set.notes) console.note(note);
  if (!needs_labels) set.include_unlabelled();
  drop_unlabelled(set, console);
  return set;
}

data::ImageSet measuring_sample(const data::Dataset& dataset, data::ImageShape shape) {
  data::ImageSet some = data::sample_of(dataset.measuring(), 5000, data::Random(0));
  some.images = data::converted(some.images, shape);
  return some;
}

oracle::Graph require_graph(const oracle::Model& model, data::ImageShape shape,
                            const std::string& need) {
  try {
    return model.graph(shape);
  } catch (const oracle::GraphError& reason) {
    throw InputError(model.card.source,
                     fmt::format("it is a black box, so {} ({})", need, reason.what()),
                     "Give its float form as a Keras, ONNX or TorchScript file.");
  }
}

std::vector<const oracle::Classifier*> classifiers_of(const std::vector<oracle::Model>& models) {
  std::vector<const oracle::Classifier*> pointers(models.size());
  std::ranges::transform(models, pointers.begin(),
                         [](const oracle::Model& model) { return &model; });
  return pointers;
}

std::vector<oracle::Card> operand_cards(const Arguments& arguments, std::size_t first) {
  std::vector<oracle::Card> cards;
  for (const std::string& operand : std::span(arguments.operands()).subspan(first))
    cards.push_back(oracle::card_for(operand));
  return cards;
}

std::uint64_t seed_of(const Arguments& arguments) { return arguments.count("seed", 0).value_or(0); }

}  // namespace faultline::apps
