#include "apps/options/inputs.hpp"

#include <fmt/ranges.h>

#include "data/error.hpp"
#include "data/limits.hpp"
#include "data/ranks.hpp"
#include "data/text.hpp"
#include "data/transforms.hpp"
#include "oracle/training/runtime.hpp"

namespace faultline::apps {
namespace {

std::optional<data::ImageShape> flat_shape(const Arguments& arguments) {
  const auto text = arguments.text("shape");
  if (!text) return {};
  std::vector<int> sides;
  for (const std::string& side : data::split(*text, "xX,"))
    sides.push_back(data::parse_whole(side).value_or(0));
  if (sides.size() == 2) sides.push_back(1);
  if (sides.size() != 3 || std::ranges::min(sides) < 1 ||
      std::ranges::max(sides) > data::limits::kImageSide || (sides[2] != 1 && sides[2] != 3)) {
    arguments.reject("shape", "height, width and channels, such as 20x30 or 20x30x3");
  }
  return data::ImageShape{sides[0], sides[1], sides[2]};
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

data::ImageSet as_classes_of(data::ImageSet set, const std::vector<std::string>& class_names,
                             const data::Dataset& real, const Path& path) {
  const std::vector<std::string>& known = real.class_names;
  const auto numbered = [](const auto& names) {
    return names == data::numbered_classes(static_cast<int>(names.size()));
  };
  const bool named = std::ranges::all_of(
      class_names, [&](const std::string& name) { return std::ranges::count(known, name) == 1; });
  const bool counted = numbered(class_names)
                           ? class_names.size() <= known.size()
                           : numbered(known) && class_names.size() == known.size();
  if (set.labels.size() != set.count() || !(named || counted || class_names == known)) {
    throw InputError(path, "its images are not labelled with the classes of " + real.path.native(),
                     "Give them the same class names, or class numbers.");
  }
  for (int& label : set.labels) {
    if (named)
      label = static_cast<int>(std::ranges::find(known, class_names[label]) - known.begin());
  }
  return set;
}

int class_or_any(const std::string& word, const std::vector<std::string>& class_names,
                 const std::string& place) {
  if (const auto name = std::ranges::find(class_names, word); name != class_names.end())
    return static_cast<int>(name - class_names.begin());
  if (word == "*") return kAnyClass;
  const int number = data::parse_whole(word).value_or(-1);
  if (number >= 0 && number < std::ssize(class_names)) return number;
  throw InputError(
      place, "there is no class " + data::quote(word),
      fmt::format("Give a class's name, such as {}, its number from 0 to {}, or * for any.",
                  data::quote(class_names.at(0)), class_names.size() - 1));
}

data::ImageSet measuring_sample(const data::Dataset& dataset, data::ImageShape shape) {
  data::ImageSet some =
      dataset.measuring().select(data::Random(0).choose(5000, dataset.measuring().count()));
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

Options output_options(const std::string& value, const std::string& help) {
  return {{"output,o", value, help}, {"force", "", "Replace an existing result."}};
}

void claim(const Path& path, const Arguments& arguments) {
  if (!data::ranks::is_first()) return;
  data::require_writable(path);
  if (std::filesystem::exists(path) && !arguments.flag("force")) {
    throw InputError(path, "it exists already",
                     fmt::format("Choose another name with -o, {}or replace it with --force.",
                                 arguments.knows("resume") ? "go on with --resume, " : ""));
  }
}

Path output_file(const Arguments& arguments, const std::vector<std::string>& extensions) {
  Path path = arguments.path("output");
  if (std::ranges::count(extensions, data::lower(path.extension().native())) == 0) {
    arguments.reject("output",
                     fmt::format("a name that ends in {}", fmt::join(extensions, " or ")));
  }
  claim(path, arguments);
  return path;
}

std::uint64_t seed_of(const Arguments& arguments) { return arguments.count("seed", 0).value_or(0); }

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

}  // namespace faultline::apps
