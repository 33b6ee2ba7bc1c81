#include "apps/options/inputs.hpp"

#include "data/error.hpp"
#include "data/sets.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"

namespace faultline::apps {
namespace {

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

}  // namespace

Options data_options() {
  return {{"data", "PATH", "The images: a file or a folder (docs/data.md)."},
          {"split", "NAME", "Use only this split: train, val or test."},
          {"limit", "N", "Use only the first N images of each split."},
          {"shape", "HxWxC", "The shape of flat rows of pixels that are not square."},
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
  const auto limit = arguments.count("limit");
  const auto split = data::split_named(arguments.text("split").value_or(""));
  if (arguments.has("split") && !split) arguments.reject("split", "train, val or test");
  data::Dataset dataset = data::load_dataset(
      arguments.path("data"),
      {.flat_shape = flat_shape(arguments), .class_names = arguments.text("class-names")});
  for (const std::string& note : dataset.notes) console.note(note);
  std::vector<oracle::Model> models = open_models(cards, dataset, console, purpose);
  if (split) dataset.keep_only(*split);
  for (auto& [name, set] : dataset.splits) {
    if (!limit) continue;
    const std::size_t classes = set.present_classes().size();
    set.truncate(*limit);
    if (const std::size_t left = set.present_classes().size();
        left < classes && purpose == oracle::Purpose::testing) {
      console.warn(fmt::format("--limit leaves images of only {} of the {} classes (split: {}).",
                               left, classes, data::name_of(name)));
    }
  }
  return {std::move(dataset), std::move(models)};
}

data::Dataset load_set(const Path& path, const Arguments& arguments, Console& console) {
  data::Dataset set = data::load_dataset(path, {.flat_shape = flat_shape(arguments)});
  for (const std::string& note : set.notes) console.note(note);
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
