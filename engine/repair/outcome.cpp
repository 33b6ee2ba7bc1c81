#include "engine/repair/outcome.hpp"

#include "data/duplicates.hpp"
#include "engine/inputs/description.hpp"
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
    const search::StoredImages& images = known.images;
    now.control = known.measured_on(*control);
    now.against_control =
        oracle::count_flips(images.answers_of(*control), images.answers_of(after), images.labels(),
                            data::DuplicateGroups::none(images.count()))
            .outcome();
  }
  return all;
}

std::vector<Weakness> weaknesses_made(const Inputs& inputs, const data::ImageSet& measuring,
                                      const oracle::Model& repaired, const RetrainOptions& options,
                                      Job& job) {
  const data::Dataset& whole = inputs.dataset;
  const data::ImageSet& real = whole.has_unseen_split() ? whole.measuring() : measuring;
  Inputs pair{{.path = whole.path,
               .class_names = whole.class_names,
               .splits = {{data::Split::test, real}},
               .columns = real.columns.empty() ? std::vector<data::Column>() : whole.columns,
               .skippable_among = whole.skippable_among,
               .ignores_exif = whole.ignores_exif},
              {inputs.models[0], repaired}};
  if (whole.measuring().is_listed()) pair.dataset.framing = inputs.framing();
  SearchOptions search{.seed = options.seed + 1, .method = {.pose = options.pose}};
  search.weaknesses.edits = options.edits + ",learned=0";
  WeaknessPlan plan{.queries = usual_weakness_queries(pair),
                    .seconds = share_of_time(options.fitting.budget.seconds, kSearchShare)};
  if (options.queries) plan.queries = std::min(plan.queries, 2 * *options.queries);
  Testbed testbed(search, std::move(pair), {}, job);
  std::vector<Weakness> found = find_weaknesses(testbed, search, plan, job).list;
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
