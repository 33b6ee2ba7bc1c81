#include "engine/weaknesses/remeasure.hpp"

#include "engine/report/weakness_words.hpp"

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

RemeasuredWeakness remeasured(const RunResult& run, std::size_t place,
                              const search::StoredImages& images, const oracle::Classifier& model) {
  RemeasuredWeakness now = images.weakness(run, place, model);
  now.text = remeasured_sentence(now, run.weaknesses[place], names_in(run));
  return now;
}

}  // namespace faultline
