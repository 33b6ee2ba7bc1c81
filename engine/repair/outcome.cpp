#include "engine/repair/outcome.hpp"

#include "data/duplicates.hpp"
#include "engine/figures/measurement.hpp"
#include "engine/report/weakness_words.hpp"
#include "engine/weaknesses/find.hpp"
#include "oracle/scores/flips.hpp"

namespace faultline {
namespace {

/// Of `--time`, which is for the training.
constexpr double kSearchShare = 0.2;

}  // namespace

std::vector<RepairedWeakness> repaired_weaknesses(const std::vector<KnownWeakness>& weaknesses,
                                                  const oracle::Model& before,
                                                  const oracle::Model& after,
                                                  const oracle::Model* control) {
  std::vector<RepairedWeakness> all;
  for (const KnownWeakness& known : weaknesses) {
    RepairedWeakness& now = all.emplace_back(
        RepairedWeakness{.group = weakness_group(known.stated(), names_in(*known.run)),
                         .before = known.measured_on(before),
                         .after = known.measured_on(after)});
    if (const double gap = now.before.other_accuracy - now.before.accuracy; gap > 0)
      now.gap_closed = (now.after.accuracy - now.before.accuracy) / gap;
    if (control == nullptr) continue;
    const data::ImageSet& set = known.images.set;
    now.control = known.measured_on(*control);
    now.against_control = outcome_of(oracle::count_flips(
        control->log_probabilities(set.images), after.log_probabilities(set.images), set.labels,
        data::DuplicateGroups::none(set.count())));
  }
  return all;
}

std::vector<Weakness> weaknesses_made(const Inputs& inputs, const data::ImageSet& measuring,
                                      const oracle::Model& repaired, const RetrainOptions& options,
                                      Job& job) {
  const data::Dataset& whole = inputs.dataset;
  const Inputs pair{
      {.path = whole.path,
       .class_names = whole.class_names,
       .splits = {{data::Split::test, measuring}},
       .columns = measuring.columns.empty() ? std::vector<data::Column>() : whole.columns,
       .framing = whole.framing},
      {inputs.models[0], repaired}};
  SearchOptions search{.seed = options.seed + 1, .method = {.pose = options.pose}};
  search.weaknesses.edits = options.edits + ",learned=0";
  Budget budget{usual_weakness_queries(pair)};
  if (options.queries) budget.count = std::min(*budget.count, 2 * *options.queries);
  if (const auto seconds = options.fitting.budget.seconds) budget.seconds = kSearchShare * *seconds;
  std::vector<Weakness> found = find_weaknesses(pair, search, budget, thumbnail_features, job).list;
  std::erase_if(found, [](const Weakness& weakness) { return weakness.model == 0; });
  return found;
}

std::optional<std::string> training_overlap_of(const data::Dataset& dataset) {
  if (dataset.measures_training_images()) return "known";
  if (dataset.measuring_split() == data::Split::whole) return "possible";
  return {};
}

std::optional<std::string> overall_outcome(const RetrainResult& result) {
  if (result.new_weaknesses && !result.new_weaknesses->empty()) return "harm";
  if (result.after && result.after->is_worse) {
    // The control has had as long to forget those images, so a loss against it is no forgetting.
    const bool loses_to_control =
        result.against_control && result.against_control->outcome == "loss";
    return !result.training_overlap || loses_to_control ? "harm" : "undecided";
  }
  if (!result.control) return {};
  const auto is_gain = [](const std::optional<PairedOutcome>& paired) {
    return paired && paired->outcome == "gain";
  };
  // Held-out findings resemble those that were trained on, so known weaknesses are the fairer test.
  const bool gains =
      result.weaknesses.empty()
          ? result.after && result.after->held_out.low > result.control->held_out.high
          : std::ranges::any_of(result.weaknesses, is_gain, &RepairedWeakness::against_control);
  return gains || is_gain(result.against_control) ? "gain" : "no gain";
}

}  // namespace faultline
