#include "engine/weaknesses/remeasure.hpp"

#include <map>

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
  return given;
}

RemadeImages::RemadeImages(const data::WeaknessImages& stored, const data::Dataset& dataset) {
  // With the label beside it, a checksum is all but unique even among a million images.
  std::map<std::pair<std::uint32_t, int>, data::ImageView> sources;
  for (const auto& [split, part] : dataset.splits) {
    for (std::size_t row = 0; row < part.labels.size(); ++row)
      sources[{data::checksum_of(part.images[row]), part.labels[row]}] = part.images[row];
  }
  std::vector<data::Edits> edits;
  for (std::size_t row = 0; row < stored.labels.size(); ++row) {
    const auto source = sources.find({stored.checksums[row], stored.labels[row]});
    if (source == sources.end()) continue;
    set.images.append(data::converted(source->second, stored.shape));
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
