#include "engine/inputs/photos.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/limits.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"
#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/inputs/classes.hpp"

namespace faultline {
namespace {

constexpr std::size_t kMostSearchedPhotos = 3000;
/// With many classes the sample is larger, so that each has enough to confirm a weakness on.
constexpr std::size_t kSearchedPerClass = 60;
constexpr std::size_t kMostSearchedBytes = 2UL << 30U;
constexpr std::size_t kFewestFramed = 100;
constexpr std::size_t kPhotosPerThread = 4;
constexpr int kSideWithoutModels = 256;
constexpr std::size_t kMostTrainingBytes = 512UL << 20U;

/// The side that a picture needs so that no model has to enlarge it.
int needed_side(const std::vector<oracle::Model>& models) {
  int side = models.empty() ? kSideWithoutModels : 1;
  for (const oracle::Model& model : models) {
    const auto [height, width] = model.form.resizing.value_or(data::Resizing()).size;
    side = std::max({side, height, width, model.form.image.height, model.form.image.width});
  }
  return side;
}

/// The pictures' own aspect where they all have one, and otherwise a square. They are cropped to
/// it, unless all the models stretch them anyway.
data::Framing framing_for(const data::Dataset& dataset, const std::vector<oracle::Model>& models) {
  const std::vector<data::ImageShape>& sizes = dataset.picture_sizes;
  const data::ImageShape usual = sizes[sizes.size() / 2];
  const auto aspect = [](data::ImageShape shape) {
    return std::log(1.0 * shape.width / shape.height);
  };
  const bool is_one_aspect = std::ranges::all_of(
      sizes, [&](data::ImageShape size) { return std::abs(aspect(size) - aspect(usual)) < 0.01; });
  const int shorter = std::min(usual.height, usual.width);
  const int side = std::min(shorter, needed_side(models));
  const auto scaled = [&](int length) {
    return is_one_aspect ? std::min(4 * side, length * side / shorter) : side;
  };
  data::Framing framing{{scaled(usual.height), scaled(usual.width), dataset.shape().channels}};
  for (const oracle::Model& model : models) {
    const auto& own = model.form.resizing;
    if (own && (!framing.resizing || own->keeps_aspect))
      framing.resizing = {{}, own->keeps_aspect, own->filter, own->antialias};
  }
  return framing;
}

/// Calls `work` on pieces of the rows, each of which keeps all cores busy for a moment.
void in_pieces(std::span<const std::size_t> rows, std::size_t fewest, std::optional<double> seconds,
               const std::string& stage, Job& job,
               const std::function<void(std::span<const std::size_t>)>& work) {
  const Stopwatch clock;
  const Budget budget{std::ssize(rows), seconds};
  for (std::size_t done = 0; done < rows.size();) {
    const auto piece =
        rows.subspan(done, std::min(kPhotosPerThread * thread_count(), rows.size() - done));
    work(piece);
    done += piece.size();
    const double spent = budget.spent(static_cast<std::int64_t>(done), clock.seconds());
    const bool is_over =
        done == rows.size() || job.stop_requested() || (spent >= 1 && done >= fewest);
    // Reading is mostly over in a moment, and then not worth a line.
    if (clock.seconds() > 1)
      job.progress(stage, is_over ? 1 : std::min(0.99, spent),
                   with_commas(static_cast<std::int64_t>(done)) + " pictures");
    if (is_over) return;
  }
}

}  // namespace

data::ImageSet framed_sample(const data::ImageSet& set, const data::Dataset& dataset,
                             const data::Framing& framing, std::size_t count,
                             std::optional<double> seconds, Job& job) {
  std::vector<std::size_t> rows = data::rows_in_turns(set.labels, Random(0));
  rows.resize(std::min(count, rows.size()));
  data::Images images{framing.shape, {}};
  if (!set.is_listed()) {
    data::ImageSet some = set.select(rows);
    some.images = data::converted(some.images, framing.shape);
    return some;
  }
  data::PictureReader reader(dataset);
  std::vector<std::size_t> kept;
  images.pixels.reserve(rows.size() * framing.shape.size());
  in_pieces(rows, kFewestFramed, seconds, "reading", job, [&](std::span<const std::size_t> piece) {
    for (const std::size_t place : reader.append_framed(set.select(piece).files, framing, images))
      kept.push_back(piece[place]);
  });
  if (const std::string note = reader.skipped_note(); !note.empty()) job.warn(note);
  data::ImageSet some = set.select(kept);
  some.images = std::move(images);
  return some;
}

void decode_sample(Inputs& inputs, std::optional<double> seconds, Job& job) {
  data::Dataset& dataset = inputs.dataset;
  if (!dataset.measuring().is_listed()) return;
  const data::Framing framing = framing_for(dataset, inputs.models);
  const std::size_t most =
      std::max(kMostSearchedPhotos, std::min(kSearchedPerClass * dataset.class_names.size(),
                                             kMostSearchedBytes / framing.shape.size()));
  data::ImageSet sample = framed_sample(dataset.measuring(), dataset, framing, most, seconds, job);
  if (sample.count() < dataset.measuring().count() * 49 / 50)
    job.note(fmt::format("The search edits a sample of {} of the {} real images.",
                         with_commas(std::ssize(sample.labels)),
                         with_commas(std::ssize(dataset.measuring().labels))));
  for (auto& [split, set] : dataset.splits) set.images.shape = framing.shape;
  dataset.framing = framing;
  dataset.listing = std::exchange(dataset.splits.at(dataset.measuring_split()), std::move(sample));
}

std::size_t most_training_images(data::ImageShape shape) {
  return std::max(kFewestFramed, kMostTrainingBytes / shape.size());
}

void decode_for_training(Inputs& inputs, std::optional<data::Framing> given, Job& job) {
  data::Dataset& dataset = inputs.dataset;
  if (!dataset.measuring().is_listed()) return;
  const data::Framing framing = given ? *given : framing_for(dataset, inputs.models);
  for (auto& [split, set] : dataset.splits) {
    const std::size_t most = split == dataset.training_split() ? most_training_images(framing.shape)
                                                               : kMostSearchedPhotos;
    if (set.count() > most)
      job.note(fmt::format("A sample of {} of the {} images of the split {} is used.",
                           with_commas(static_cast<std::int64_t>(most)),
                           with_commas(std::ssize(set.labels)), quote(data::name_of(split))));
    set = framed_sample(set, dataset, framing, most, {}, job);
  }
  dataset.framing = framing;
}

data::ImageSet load_set_like(const Path& path, const data::Dataset& dataset, bool to_measure,
                             const DataOptions& options, Job& job, bool* holds_findings) {
  const data::Dataset other = list_set(path, options, job);
  if (holds_findings != nullptr)
    *holds_findings = other.holds_findings || exists(path / "findings.csv");
  const data::ImageSet set = as_classes_of(to_measure ? other.measuring() : other.training(),
                                           other.class_names, dataset, path);
  const data::Framing framing = dataset.framing.value_or(data::Framing{dataset.shape()});
  const std::size_t most = most_training_images(framing.shape);
  if (set.count() > most)
    job.note(fmt::format("A sample of {} images of {} is used.",
                         with_commas(static_cast<std::int64_t>(most)), last_name(path)));
  return framed_sample(set, other, framing, most, {}, job);
}

std::vector<std::size_t> for_each_original(
    const data::ImageSet& set, const data::Dataset& dataset, std::optional<double> seconds,
    Job& job, const std::function<void(std::size_t, data::ImageView)>& use) {
  data::PictureReader reader(dataset);
  std::vector<std::size_t> used;
  in_pieces(Random(0).choose(set.count(), set.count()), 1, seconds, "measuring", job,
            [&](std::span<const std::size_t> piece) {
              if (set.files.empty()) {
                parallel_for(piece.size(),
                             [&](std::size_t i) { use(piece[i], set.images[piece[i]]); });
                used.insert(used.end(), piece.begin(), piece.end());
                return;
              }
              const auto use_place = [&](std::size_t place, const data::Images& picture) {
                use(piece[place], picture);
              };
              for (const std::size_t place : reader.read(set.select(piece).files, use_place))
                used.push_back(piece[place]);
            });
  if (const std::string note = reader.skipped_note(); !note.empty()) job.warn(note);
  std::ranges::sort(used);
  return used;
}

data::ImageSet sources_to_edit(const data::Dataset& dataset, std::size_t count, Job& job) {
  const data::ImageShape shape = data::fitted(dataset.shape(), kSideWithoutModels);
  limits::checked_bytes(std::array{std::min(count, dataset.measuring().count()), shape.size()}, 2,
                        "--count");
  return framed_sample(dataset.measuring(), dataset, {shape}, count, {}, job);
}

}  // namespace faultline
