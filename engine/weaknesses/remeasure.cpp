#include "engine/weaknesses/remeasure.hpp"

#include <map>

#include "data/picture_reader.hpp"
#include "data/sets.hpp"
#include "data/transforms.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/gate/real_images.hpp"
#include "engine/report/weakness_words.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline {
namespace {

/// A stored row, and where the data has its real image.
struct StoredSource {
  std::size_t row;
  const data::ImageSet* part;
  std::size_t place;
};

std::vector<StoredSource> sources_of(const data::WeaknessImages& stored,
                                     const data::Dataset& dataset) {
  // With the label beside it, a checksum is all but unique even among a million images.
  std::map<std::pair<std::uint32_t, int>, std::pair<const data::ImageSet*, std::size_t>> known;
  const bool by_file = stored.framing.has_value();
  for (const auto& [split, part] : dataset.splits) {
    for (std::size_t row = 0; row < part.labels.size() && part.is_listed() == by_file; ++row)
      known[{data::identity_checksum(part, row, by_file), part.labels[row]}] = {&part, row};
  }
  std::vector<StoredSource> sources;
  for (std::size_t row = 0; row < stored.labels.size(); ++row) {
    const auto source = known.find({stored.checksums[row], stored.labels[row]});
    if (source != known.end())
      sources.push_back({row, source->second.first, source->second.second});
  }
  return sources;
}

Waivers waivers_of(const RunResult& run, const std::vector<data::Column>& columns) {
  Waivers waivers;
  for (const Waivers::Row& row : run.settings.waivers.value_or(std::vector<Waivers::Row>()))
    waivers.add(row, run.data.class_names, columns, "the gate's waivers");
  return waivers;
}

}  // namespace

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

RemadeImages::RemadeImages(const data::WeaknessImages& stored, const data::Dataset& dataset)
    : columns(dataset.columns) {
  data::PictureReader reader(0, dataset.ignores_exif);
  set.columns.resize(columns.size());
  for (const auto& [row, part, place] : sources_of(stored, dataset)) {
    if (stored.framing) {
      reader.append_framed(std::span(part->files).subspan(place, 1), *stored.framing, set.images);
    } else {
      set.images.append(data::converted(part->images[place], stored.shape));
    }
    set.labels.push_back(stored.labels[row]);
    for (std::size_t column = 0; column < columns.size(); ++column)
      set.columns[column].push_back(part->columns.at(column)[place]);
    edits.push_back(stored.edits[row]);
    other_right.push_back(stored.other_right[row]);
  }
  set.images = data::edited(set.images, edits);
}

RemeasuredWeakness remeasured(const RunResult& run, std::size_t place, const RemadeImages& images,
                              const oracle::Classifier& model, std::size_t weaknesses) {
  const Waivers waivers = waivers_of(run, images.columns);
  const Matrix scores = model.log_probabilities(images.set.images);
  search::TrialCounts counts;
  for (Index row = 0; row < scores.rows(); ++row) {
    const int answer = oracle::answer_of(scores, row);
    const bool other_is_right = images.other_right[row] != 0;
    const bool is_waived =
        other_is_right && waivers.covering(images.set, row, images.edits[row], answer) != nullptr;
    counts.add({.is_right = {answer == images.set.labels[row] || is_waived, other_is_right}}, {});
  }
  const Weakness& weakness = run.weaknesses[place];
  const oracle::Decision decision =
      oracle::decide(counts.paired(), oracle::Allowances::of_group(weakness.least_drop),
                     oracle::kSignificance / static_cast<double>(weaknesses));
  // A known weakness is closed only when it is ruled out.
  RemeasuredWeakness now{.weakness = static_cast<int>(place) + 1,
                         .status = decision.is_confirmed()                        ? "open"
                                   : decision.status == oracle::Status::ruled_out ? "closed"
                                                                                  : "unclear",
                         .accuracy = counts.accuracy(),
                         .other_accuracy = counts.other_accuracy(),
                         .interval = {decision.interval.low, decision.interval.high},
                         .images = counts.total};
  now.text = remeasured_sentence(now, weakness, names_in(run));
  return now;
}

std::optional<RemeasuredWeakness> remeasured_loss(const RunResult& run, std::size_t place,
                                                  const data::WeaknessImages& stored,
                                                  const data::Dataset& dataset,
                                                  const oracle::Model& model, Job& job) {
  const std::vector<StoredSource> sources = sources_of(stored, dataset);
  if (sources.empty()) return {};
  std::vector<std::size_t> places;
  std::vector<int> other_right;
  for (const auto& [row, part, own] : sources) {
    if (part != sources[0].part) continue;
    places.push_back(own);
    other_right.push_back(stored.other_right[row]);
  }
  const Answers answers = answers_on({model}, sources[0].part->select(places), dataset, job);
  const Matrix& scores = answers.log_probabilities[0];
  std::vector<oracle::AnswerPair> pairs =
      oracle::answer_pairs(scores, scores, answers.labels, answers.groups);
  const Waivers waivers = waivers_of(run, dataset.columns);
  for (std::size_t row = 0; oracle::AnswerPair& pair : pairs) {
    pair.first = other_right[answers.rows[row++]] != 0 ? pair.label : kNoAnswer;
    if (pair.first == pair.label && waivers.covering(pair.label, pair.second))
      pair.second = pair.label;
  }
  const Weakness& then = run.real_losses[place];
  const bool is_conversion = run.weakness_search && run.weakness_search->change == "conversion";
  const RealQuestion question(
      pairs,
      {is_conversion ? oracle::Change::conversion : oracle::Change::retraining,
       run.settings.tolerance},
      then.classes.empty() ? std::nullopt : std::optional(then.classes[0]),
      then.classes.empty() ? 1 : run.data.class_names.size());
  const Weakness figures = question.as_weakness();
  RemeasuredWeakness now{.weakness = static_cast<int>(place) + 1,
                         .status = std::array{"closed", "unclear", "open"}.at(
                             static_cast<std::size_t>(question.verdict())),
                         .accuracy = figures.accuracy,
                         .other_accuracy = figures.other_accuracy,
                         .interval = figures.interval,
                         .images = figures.images};
  now.text = remeasured_sentence(now, then, names_in(run), "Loss");
  return now;
}

}  // namespace faultline
