#include "engine/edits/referee.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>
#include <numeric>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/duplicates.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/photos.hpp"
#include "engine/options/training.hpp"
#include "gan/quality.hpp"
#include "oracle/importers/hub.hpp"
#include "oracle/importers/pretrained.hpp"
#include "oracle/referee/cnn_training.hpp"

namespace faultline {
namespace {

constexpr std::size_t kUsualReferences = 450;
constexpr std::size_t kFewestReferences = 60;
constexpr std::size_t kMostReferences = 2000;
constexpr std::size_t kMostCnnImages = 10'000;
constexpr std::int64_t kCnnSteps = 600;
constexpr double kSecondsBetweenSaves = 15;
/// Our CNN is tried where the backbone is less accurate than this: on photographs, and on other
/// images.
constexpr double kWeakOnPhotos = 0.6;
constexpr double kWeakOnOthers = 0.95;

std::vector<std::size_t> row_range(std::size_t first, std::size_t end) {
  std::vector<std::size_t> rows(end - first);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

/// Of the first so many images that time allows.
Matrix embed_some(const oracle::Backbone& backbone, data::ImageView images,
                  std::optional<double> seconds, Job& job) {
  const Stopwatch clock;
  const Budget budget{static_cast<std::int64_t>(images.count()), seconds};
  Matrix embeddings;
  Stopwatch since_saved;
  for (bool is_over = false; !is_over;) {
    std::size_t done = embeddings.rows();
    append_rows(embeddings,
                backbone.embed(images.slice(
                    done, std::min<std::size_t>(8UL * thread_count(), images.count() - done))));
    done = embeddings.rows();
    if (since_saved.seconds() > kSecondsBetweenSaves) {
      backbone.save_cache();
      since_saved = {};
    }
    const double spent = budget.spent(embeddings.rows(), clock.seconds());
    is_over = done == images.count() ||
              ((spent >= 1 || job.stop_requested()) && done >= kFewestReferences);
    job.progress("referee", is_over ? 1 : std::min(0.99, spent),
                 with_commas(embeddings.rows()) + " images");
  }
  return embeddings;
}

/// It is trained on the `images`, but for the first `references` in `framed_sample`'s order.
std::shared_ptr<const oracle::Backbone> own_cnn(const data::ImageSet& images,
                                                const data::Dataset& dataset,
                                                data::ImageShape shape, std::size_t references,
                                                const SearchOptions& options,
                                                std::optional<double> seconds, Job& job) {
  data::Framing framing = dataset.framing.value_or(data::Framing());
  framing.shape = data::fitted(shape, data::kLargestSmallSide);
  const auto share = [&](double part) {
    return seconds ? std::optional(part * *seconds) : std::nullopt;
  };
  const data::ImageSet some =
      framed_sample(images, dataset, framing, kMostCnnImages, share(0.3), job);
  const oracle::RefereeOptions training{
      .budget = {kCnnSteps, share(0.7)},
      .reduced_precision = reduced_precision(options.training.precision),
      .judge_width = options.training.judge_width};
  const oracle::RefereeNetwork judge = oracle::train_judge(
      some.select(row_range(std::min(references, some.count() - 2), some.count())),
      dataset.class_count(), training, Random(options.seed), job);
  return std::make_shared<oracle::Backbone>(
      "a small CNN", [judge, small = framing.shape](data::ImageView images) {
        return judge.look(data::converted(images, small)).features;
      });
}

}  // namespace

std::shared_ptr<const oracle::Backbone> open_backbone(const RefereeOptions& options, Job& job) {
  if (options.backbone == "none") return nullptr;
  const bool is_local =
      std::filesystem::exists(options.backbone) || oracle::is_hub_name(options.backbone);
  oracle::Card card;
  try {
    card = job.card(is_local ? options.backbone : "hf:" + options.backbone);
  } catch (const InputError& error) {
    if (options.backbone != RefereeOptions().backbone) throw;
    job.say(split(error.what(), "\n").at(0));
    job.warn(
        "The referee's backbone is not at hand, so it is a small CNN that is trained now. On "
        "photographs that "
        "accepts far fewer findings, and is often too weak to trust. --backbone takes a folder "
        "too.");
    return nullptr;
  }
  const Path cache = oracle::first_variable({"FAULTLINE_CACHE"});
  return std::make_shared<oracle::Backbone>(
      card, (cache.empty() ? oracle::user_cache_folder() / "faultline" : cache) / "embeddings");
}

std::optional<RefereeSplit> RefereeSplit::of(const data::Dataset& dataset) {
  if (dataset.has_unseen_split() && !dataset.measures_training_images()) return {};
  const data::ImageSet& all = dataset.measuring();
  const data::DuplicateGroups pictures = data::DuplicateGroups::of(all);
  std::vector<std::size_t> side_of_picture;
  std::map<int, std::size_t> turns;
  std::array<std::vector<std::size_t>, 2> rows;
  for (std::size_t row = 0; row < all.count(); ++row) {
    const std::size_t picture = pictures.of_row[row];
    if (picture == side_of_picture.size()) side_of_picture.push_back(turns[all.labels[row]]++ % 2);
    rows.at(side_of_picture[picture]).push_back(row);
  }
  RefereeSplit split{all.select(rows[0]), {}};
  if (std::ranges::count(side_of_picture, 0U) >= 2 * std::ssize(turns))
    split.to_edit = all.select(rows[1]);
  return split;
}

oracle::EmbeddingReferee fit_referee(const std::shared_ptr<const oracle::Backbone>& backbone,
                                     const data::ImageSet& images, const data::Dataset& dataset,
                                     data::ImageShape shape, const SearchOptions& options,
                                     const RefereeChoice& choice, std::optional<double> seconds,
                                     Job& job) {
  const Stopwatch clock;
  const auto left = [&] {
    return seconds ? std::optional(*seconds - clock.seconds()) : std::nullopt;
  };
  const std::size_t wanted =
      std::clamp(2 * images.present_classes().size(), kUsualReferences, kMostReferences);
  const data::ImageSet real =
      framed_sample(images, dataset, dataset.framing.value_or(data::Framing{shape}), wanted,
                    seconds ? std::optional(*seconds / 4) : std::nullopt, job);
  const auto fitted_on = [&](const std::shared_ptr<const oracle::Backbone>& network,
                             std::size_t count) {
    const Matrix embeddings = embed_some(*network, real.images.view().slice(0, count),
                                         network == backbone ? left() : std::nullopt, job);
    return oracle::EmbeddingReferee(network, real.select(row_range(0, embeddings.rows())),
                                    embeddings, dataset.class_count(),
                                    static_cast<float>(options.referee.strictness), choice.model());
  };
  const auto on_own_cnn = [&] {
    const std::size_t references = std::clamp<std::size_t>(images.count() / 3, 2, real.count());
    return fitted_on(own_cnn(images, dataset, shape, references, options, seconds, job),
                     references);
  };
  oracle::EmbeddingReferee best = backbone ? fitted_on(backbone, real.count()) : on_own_cnn();
  if (backbone) backbone->save_cache();
  const bool are_photos = dataset.holds_photos() && shape.channels == 3;
  if (backbone && !choice.model() && !best.knows_single_pictures() &&
      best.calibration().accuracy < (are_photos ? kWeakOnPhotos : kWeakOnOthers)) {
    oracle::EmbeddingReferee own = on_own_cnn();
    job.note(
        fmt::format("On held-out images, a referee on {} gets {} right, and one on a small CNN {}. "
                    "The better is used.",
                    backbone->name(), percent(best.calibration().accuracy, 0),
                    percent(own.calibration().accuracy, 0)));
    if (own.calibration().accuracy > best.calibration().accuracy) best = std::move(own);
  }
  return best;
}

bool is_reliable_for(const oracle::EmbeddingReferee& referee,
                     const std::vector<oracle::Model>& models, const SearchOptions& options,
                     Job& job) {
  const oracle::Calibration& held_out = referee.calibration();
  bool is_reliable = !gan::is_weak(held_out);
  if (!is_reliable)
    job.warn(
        fmt::format("Weak referee: it accepts {} of held-out images, and labels {} of those "
                    "rightly, so check the "
                    "findings by eye. Weaknesses do not depend on it.",
                    percent(held_out.accepted, 0), percent(held_out.accepted_accuracy, 0)));
  if (referee.knows_single_pictures())
    job.note(
        "Most classes have one picture, so the referee only checks that an edit still looks like "
        "its "
        "source, and was measured on edits. Weaknesses are then found only for all classes "
        "together.");
  if (referee.backbone().sha256().empty()) return is_reliable;
  for (const oracle::Model& model : models) {
    const auto type = oracle::read_settings(model.card.path.parent_path() / oracle::kSettingsFile)
                          .value("model_type", nlohmann::json());
    const bool is_default_kind =
        type == "dinov2" && options.referee.backbone == RefereeOptions().backbone;
    if (is_default_kind || (model.network->facts.format == "safetensors" &&
                            sha256_of_file(model.card.path) == referee.backbone().sha256())) {
      is_reliable = false;
      job.warn(
          fmt::format("{} shares the referee's backbone, so the referee misses its mistakes, "
                      "and the findings are unreliable. "
                      "Give another with --backbone.",
                      model.title));
    }
  }
  return is_reliable;
}

RefereeInfo referee_info(const oracle::EmbeddingReferee& referee, const RefereeChoice& choice) {
  const oracle::Calibration& calibration = referee.calibration();
  RefereeInfo info = choice.info();
  info.held_out_images = calibration.images;
  info.accuracy = calibration.accuracy;
  info.accepted = calibration.accepted;
  info.accepted_accuracy = calibration.accepted_accuracy;
  info.least_confidence = calibration.confidence;
  info.copy_radius = oracle::EmbeddingReferee::kRadius;
  info.backbone = referee.backbone().name();
  return info;
}

}  // namespace faultline
