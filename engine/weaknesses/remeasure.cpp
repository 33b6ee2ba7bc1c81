#include "engine/weaknesses/remeasure.hpp"

#include <map>

#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/report/weakness_words.hpp"
#include "oracle/scores/flips.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {

DataOptions data_of_run(DataOptions given, const RunResult& summary) {
  if (!given.path.empty() || !exists(summary.data.path)) return given;
  given.path = summary.data.path;
  if (summary.settings.shape) given.shape = {summary.data.shape.begin(), summary.data.shape.end()};
  if (summary.settings.white) given.white = summary.settings.white;
  given.ignore_exif = summary.settings.ignore_exif.value_or(given.ignore_exif);
  return given;
}

Inputs inputs_to_remake(const std::vector<data::WeaknessImages>& stored, const DataOptions& options,
                        Job& job, const std::vector<oracle::Card>& cards) {
  return stored.empty() || stored[0].framing ? list_inputs(options, job, cards)
                                             : load_inputs(options, job, cards);
}

RemadeImages::RemadeImages(const data::WeaknessImages& stored, const data::Dataset& dataset) {
  // With the label beside it, a checksum is all but unique even among a million images.
  std::map<std::pair<std::uint32_t, int>, std::pair<const data::ImageSet*, std::size_t>> sources;
  const bool by_file = stored.framing.has_value();
  for (const auto& [split, part] : dataset.splits) {
    for (std::size_t row = 0; row < part.labels.size() && part.is_listed() == by_file; ++row)
      sources[{data::identity_checksum(part, row, by_file), part.labels[row]}] = {&part, row};
  }
  data::PictureReader reader(0, dataset.ignores_exif);
  std::vector<data::Edits> edits;
  for (std::size_t row = 0; row < stored.labels.size(); ++row) {
    const auto source = sources.find({stored.checksums[row], stored.labels[row]});
    if (source == sources.end()) continue;
    const auto& [part, place] = source->second;
    if (stored.framing) {
      reader.append_framed(std::span(part->files).subspan(place, 1), *stored.framing, set.images);
    } else {
      set.images.append(data::converted(part->images[place], stored.shape));
    }
    set.labels.push_back(stored.labels[row]);
    edits.push_back(stored.edits[row]);
    other_right.push_back(stored.other_right[row]);
  }
  set.images = data::edited(set.images, edits);
}

RemeasuredWeakness remeasured(const RunResult& run, std::size_t place, const RemadeImages& images,
                              const oracle::Classifier& model, std::size_t weaknesses) {
  const Matrix scores = model.log_probabilities(images.set.images);
  const auto total = static_cast<double>(scores.rows());
  double right = 0;
  double lost = 0;
  double gained = 0;
  for (Index row = 0; row < scores.rows(); ++row) {
    const int is_right = oracle::answer_of(scores, row) == images.set.labels[row] ? 1 : 0;
    right += is_right;
    lost += images.other_right[row] > is_right ? 1 : 0;
    gained += images.other_right[row] < is_right ? 1 : 0;
  }
  const auto [drop, low, high] = oracle::paired_interval(
      lost, gained, total, oracle::kSignificance / static_cast<double>(weaknesses));
  const Weakness& weakness = run.weaknesses[place];
  RemeasuredWeakness now{.weakness = static_cast<int>(place) + 1,
                         .status = low > weakness.least_drop    ? "open"
                                   : high < weakness.least_drop ? "closed"
                                                                : "unclear",
                         .accuracy = right / total,
                         .other_accuracy = right / total + drop,
                         .interval = {low, high},
                         .images = static_cast<int>(scores.rows())};
  now.text = remeasured_sentence(now, weakness, names_in(run));
  return now;
}

}  // namespace faultline
