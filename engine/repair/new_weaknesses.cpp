#include "engine/repair/new_weaknesses.hpp"

#include "engine/weaknesses/find.hpp"

namespace faultline {
namespace {

/// Of `--time`, which is for the training.
constexpr double kSearchShare = 0.2;

}  // namespace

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
                    .seconds = share_of_time(options.fitting.budget.seconds, kSearchShare),
                    .is_aside = true};
  if (options.queries) plan.queries = std::min(plan.queries, 2 * *options.queries);
  Testbed testbed(search, std::move(pair), {}, job);
  std::vector<Weakness> found = find_weaknesses(testbed, search, plan, job).list;
  std::erase_if(found, [](const Weakness& weakness) { return weakness.model == 0; });
  return found;
}

}  // namespace faultline
