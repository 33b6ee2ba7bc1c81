#include "oracle/selection/selector_file.hpp"

#include "core/error.hpp"
#include "core/limits.hpp"
#include "data/transforms.hpp"
#include "oracle/detection/detect.hpp"

namespace faultline::oracle {
namespace {

constexpr const char* kFormat = "faultline selector";
constexpr int kVersion = 1;
constexpr const char* kSelectAgain =
    "Put back the model that it was trained for, or run `faultline select` again.";

int size_in(const data::Hdf5Reader& file, const std::string& name, int least, int most) {
  const double value = file.number("/", name);
  if (!(value >= least && value <= most))
    throw InputError(file.name(), fmt::format("its {} is out of range", name), kCopyAgain);
  return static_cast<int>(value);
}

/// Of the files that hold the models' weights apart from them.
std::vector<std::string> weight_hashes(const std::vector<Model>& models) {
  std::vector<std::string> hashes;
  for (const Model& model : models) {
    for (const Path& file : model.network->facts.files) {
      if (file != model.card.path) hashes.push_back(sha256_of_file(file));
    }
  }
  return hashes;
}

/// The hashes are checked before any model is opened, so a selector cannot lead back to itself.
std::vector<Model> open_members(const data::Hdf5Reader& file, const Path& path,
                                data::ImageShape shape, int classes, Trust trust) {
  std::vector<Card> cards;
  for (const std::string& hash : file.read("model_sha256").texts) {
    Card& card = cards.emplace_back(card_for(member_card_path(path, cards.size())));
    card.trust = trust;
    if (!card.command.empty())
      throw InputError(card.source, "it runs a command, and a selector may be someone else's",
                       kSelectAgain);
    require_file(card.path);
    if (sha256_of_file(card.path) != hash)
      throw InputError(path, card.path.native() + " has changed since it was trained",
                       kSelectAgain);
  }
  if (cards.size() < 2) throw InputError(path, "it names too few models", kCopyAgain);
  const data::Dataset blank{.path = path,
                            .class_names = data::numbered_classes(classes),
                            .splits = {{data::Split::whole, {data::Images::blank(shape, 1), {}}}}};
  std::vector<Model> models = load_models(cards, blank, Purpose::predicting);
  for (const Model& model : models) {
    if (std::ssize(model.mapping.columns) != classes)
      throw InputError(model.card.source, "it does not have the selector's classes", kSelectAgain);
  }
  if (file.has("weights_sha256") && file.read("weights_sha256").texts != weight_hashes(models))
    throw InputError(path, "a model's weights have changed since it was trained", kSelectAgain);
  return models;
}

std::shared_ptr<const Backbone> open_backbone(const data::Hdf5Reader& file, const Path& path) {
  if (!file.has("backbone_sha256")) return nullptr;
  auto backbone = std::make_shared<const Backbone>(card_for(backbone_card_path(path)), Path());
  if (file.read("backbone_sha256").texts != std::vector{backbone->sha256()})
    throw InputError(path, "its backbone has changed since it was trained", kSelectAgain);
  return backbone;
}

class SelectorNetwork final : public Network {
 public:
  SelectorNetwork(const Path& path, Trust in_members) {
    const data::Hdf5Reader file(path);
    file.require_format(kFormat, kVersion, "Give a file from `faultline select`.");
    shape_ = {size_in(file, "height", 1, limits::kImageSide),
              size_in(file, "width", 1, limits::kImageSide),
              size_in(file, "channels", 1, 3) == 1 ? 1 : 3};
    const int classes = size_in(file, "classes", 2, limits::kClasses);
    models_ = open_members(file, path, shape_, classes, in_members);
    selector_ = Selector::load(file, shape_, static_cast<int>(models_.size()), classes,
                               open_backbone(file, path));
    facts = {.format = "selector",
             .input = InputForm::of(Layout::nchw, shape_).tensor,
             .files = {path},
             .takes_unit_pixels = true};
    for (const Model& model : models_)
      std::ranges::copy(model.network->facts.files, std::back_inserter(facts.files));
  }

  [[nodiscard]] std::vector<Matrix> run(const Matrix& rows, const Shape& /*shape*/) const override {
    const data::Images images = data::from_planar(rows, shape_);
    std::vector<Matrix> answers(models_.size());
    std::ranges::transform(models_, answers.begin(),
                           [&](const Model& model) { return model.log_probabilities(images); });
    return {selector_.choose(images, answers)};
  }
  [[nodiscard]] Graph graph(const Shape& /*shape*/) const override {
    throw GraphError("it is a selector among several models");
  }

 private:
  data::ImageShape shape_;
  std::vector<Model> models_;
  Selector selector_;
};

}  // namespace

Path member_card_path(const Path& selector, std::size_t model) {
  return Path(selector).replace_extension(fmt::format(".model-{}.ini", model + 1));
}

Path backbone_card_path(const Path& selector) {
  return Path(selector).replace_extension(".backbone.ini");
}

void save_selector(const Selector& selector, const std::vector<Model>& models,
                   data::ImageShape shape, const Path& path) {
  data::Hdf5Writer file;
  file.set_format(kFormat, kVersion);
  file.set_attribute("/", "height", shape.height);
  file.set_attribute("/", "width", shape.width);
  file.set_attribute("/", "channels", shape.channels);
  file.set_attribute("/", "classes", static_cast<int>(models[0].mapping.columns.size()));
  std::vector<std::string> hashes;
  for (const Model& model : models) {
    model.save_card(member_card_path(path, hashes.size()));
    hashes.push_back(sha256_of_file(model.card.path));
  }
  file.write("model_sha256", hashes);
  if (const auto more = weight_hashes(models); !more.empty()) file.write("weights_sha256", more);
  if (const auto& backbone = selector.backbone()) {
    write_file(backbone_card_path(path), card_text(backbone->card(), backbone_card_path(path)));
    file.write("backbone_sha256", std::vector{backbone->sha256()});
  }
  selector.save(file);
  write_file(path, file.bytes());
}

std::unique_ptr<Network> open_selector(const Path& path, Trust in_members) {
  return std::make_unique<SelectorNetwork>(path, in_members);
}

}  // namespace faultline::oracle
