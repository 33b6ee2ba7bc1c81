#include "engine/field/search.hpp"

#include "core/ranks.hpp"
#include "data/sets.hpp"
#include "engine/runs/training_run.hpp"
#include "engine/weaknesses/editors.hpp"
#include "gan/camera_aiming.hpp"
#include "search/weaknesses/learned.hpp"
#include "search/weaknesses/settings.hpp"

namespace faultline {

std::int64_t field_queries(Testbed& testbed, std::int64_t named_queries,
                           std::optional<double> seconds) {
  auto queries = static_cast<double>(named_queries) / search::kField.named_queries_per_query;
  if (seconds) {
    const data::Journal journal = testbed.journal().part("field");
    if (const auto earlier = journal.number("queries")) return std::llround(*earlier);
    data::Edits edits{
        .camera = testbed.field()->camera()->edit(1, RowVector::Zero(gan::Camera::kLatents))};
    queries =
        -ranks::greatest(-std::min(queries, *seconds / testbed.runner().time_one_query(edits)));
    journal.put("queries", std::max<double>(queries, search::kField.fewest_queries));
  }
  return std::max(std::int64_t{std::llround(queries)}, search::kField.fewest_queries);
}

search::FieldSearch field_search(const gan::Camera& camera, const Inputs& inputs,
                                 const SearchOptions& options, const search::Trials& trials) {
  search::FieldSearch search{camera, !leaves_out(options, "evolution")};
  const std::vector<std::string>& with = options.weaknesses.with;
  const bool uses_coverage = std::ranges::count(with, "coverage") > 0;
  if (!uses_coverage && std::ranges::count(with, "errors") == 0) return search;
  const data::ImageSource& real = trials.setup.runner.real();
  search.aim = [&, uses_coverage, targets = require_targets(inputs.models, real.shape()),
                images = search::editor_images(real, trials.searched())](int model) {
    return gan::aimed_latents(camera, targets, model, data::sample_of(images, 64, Random(0)),
                              uses_coverage, Random(trials.setup.seed).fork("aim", model));
  };
  return search;
}

}  // namespace faultline
