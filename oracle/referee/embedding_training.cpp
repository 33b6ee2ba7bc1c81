#include "oracle/referee/embedding_training.hpp"

#include <nlohmann/json.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/format.hpp"
#include "core/parallel.hpp"
#include "core/ranks.hpp"
#include "data/transforms.hpp"
#include "oracle/importers/pretrained.hpp"

namespace faultline::oracle {
namespace {

constexpr std::size_t kUsualReferences = 450;
constexpr std::size_t kFewestReferences = 60;
constexpr std::size_t kMostReferences = 2000;
constexpr std::size_t kMostCnnImages = 10'000;
constexpr std::int64_t kCnnSteps = 600;
/// Our CNN is tried where the backbone is less accurate than this: on photographs, and on other
/// images.
constexpr double kWeakOnPhotos = 0.6;
constexpr double kWeakOnOthers = 0.95;

std::shared_ptr<const Backbone> trained_cnn(const data::ImageSource& real,
                                            std::span<const std::size_t> rows,
                                            const EmbeddingOptions& options, Monitor& monitor) {
  const data::ImageShape small = data::fitted(real.shape(), data::kLargestSmallSide);
  data::ImageSet set{data::Images::blank(small, rows.size())};
  for (const std::size_t row : rows) set.labels.push_back(real.labels()[row]);
  parallel_for(rows.size(), [&](std::size_t place) {
    std::ranges::copy(data::converted(real[rows[place]], small).pixels,
                      set.images.writable(place).begin());
  });
  RefereeOptions training = options.cnn;
  training.budget = {kCnnSteps, options.seconds};
  const RefereeNetwork judge =
      train_judge(set, options.class_count, training, Random(options.seed), monitor);
  return std::make_shared<Backbone>("a small CNN", [judge, small](data::ImageView images) {
    return judge.look(data::converted(images, small)).features;
  });
}

EmbeddingReferee fitted_on(const std::shared_ptr<const Backbone>& backbone,
                           const data::ImageSource& real, std::span<const std::size_t> rows,
                           const EmbeddingOptions& options, std::optional<double> seconds,
                           Monitor& monitor) {
  const Matrix embeddings =
      backbone->embed(real.read(rows), {"referee", 8, seconds, kFewestReferences}, monitor);
  rows = rows.first(embeddings.rows());
  EmbeddingReferee referee(backbone, real.select(rows), embeddings, options.class_count,
                           options.strictness, options.labeller);
  for (const std::size_t row : rows) referee.seen.push_back(real.checksum(row));
  std::ranges::sort(referee.seen);
  return referee;
}

}  // namespace

std::size_t most_referee_images(std::size_t classes) {
  return std::clamp(2 * classes, kUsualReferences, kMostReferences);
}

std::array<data::Rows, 2> halves_of(const data::ImageSource& real, const data::Rows& rows) {
  const data::DuplicateGroups pictures = real.duplicates(rows);
  std::vector<std::size_t> half_of_picture;
  std::map<int, std::size_t> turns;
  std::array<data::Rows, 2> halves;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const std::size_t picture = pictures.of_row[place];
    if (picture == half_of_picture.size())
      half_of_picture.push_back(turns[real.labels()[rows[place]]]++ % 2);
    halves.at(half_of_picture[picture]).push_back(rows[place]);
  }
  if (std::ranges::count(half_of_picture, 0U) < 2 * std::ssize(turns)) return {rows, rows};
  return halves;
}

EmbeddingReferee train_embedding_referee(const std::shared_ptr<const Backbone>& backbone,
                                         const data::ImageSource& real, const data::Rows& rows,
                                         const EmbeddingOptions& options, Monitor& monitor) {
  const auto usable = std::span(rows).first(std::min(rows.size(), kMostCnnImages));
  const std::size_t wanted =
      std::min(usable.size(), most_referee_images(real.listing().present_classes().size()));
  const auto on_own_cnn = [&] {
    // The head learns from other images than the CNN did.
    const std::size_t references = std::min(wanted, std::max<std::size_t>(2, usable.size() / 3));
    const auto others =
        usable.last(std::min(usable.size(), std::max(2UL, usable.size() - references)));
    return fitted_on(trained_cnn(real, others, options, monitor), real, usable.first(references),
                     options, {}, monitor);
  };
  if (!backbone) return on_own_cnn();

  EmbeddingReferee best =
      fitted_on(backbone, real, usable.first(wanted), options, options.seconds, monitor);
  const bool are_photos = real.shape().is_large() && real.shape().channels == 3;
  const bool is_weak = best.calibration.accuracy < (are_photos ? kWeakOnPhotos : kWeakOnOthers);
  if (options.labeller || best.knows_single_pictures() || !ranks::as_on_first(is_weak)) return best;
  EmbeddingReferee own = on_own_cnn();
  monitor.note(
      fmt::format("On held-out images, a referee on {} gets {} right, and one on a small CNN {}. "
                  "The better is used.",
                  backbone->name(), percent(best.calibration.accuracy, 0),
                  percent(own.calibration.accuracy, 0)));
  if (ranks::as_on_first(own.calibration.accuracy > best.calibration.accuracy)) return own;
  return best;
}

bool shares_backbone(const Model& model, const Backbone& backbone, const std::string& type) {
  if (backbone.sha256().empty()) return false;
  const auto own_type = read_settings(model.card.path.parent_path() / kSettingsFile)
                            .value("model_type", nlohmann::json());
  return (!type.empty() && own_type == type) ||
         (model.network->facts.format == "safetensors" &&
          sha256_of_file(model.card.path) == backbone.sha256());
}

}  // namespace faultline::oracle
