#include "engine/repair/fresh_search.hpp"

#include <fmt/format.h>

#include "engine/runs/run_folder.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/runs/search_run.hpp"

namespace faultline {

FreshSearch::FreshSearch(const SearchOptions& options, const oracle::Card& card, Job& job)
    : options_(options),
      job_(job),
      testbed_(options, {card}, RunFolder{options.output.path}.generator(), job) {
  testbed_.forget_tuning();
  options_.method.black_box = true;
  if (!testbed_.has_foreign_generator() &&
      (testbed_.file() == nullptr || !testbed_.file()->generator))
    options_.method.name = "anchored";
  std::ignore = SearchPlan(options_, default_method(options_));
}

RunResult FreshSearch::perform(const oracle::Model& model, const std::string& name,
                               std::uint64_t series) {
  job_.say(fmt::format("Searching afresh: {}.", name));
  if (testbed_.is_prepared()) testbed_.use_models({model});
  SearchOptions own = options_;
  own.output.path /= name;
  own.seed = static_cast<std::int64_t>(Random(options_.seed).fork("fresh", series).bits() >> 33U);
  SearchRun run("retrain", testbed_, own, job_);
  RunResult summary = perform_search(run, job_);
  // Every version is searched as the first was.
  options_.method.name = summary.method;
  return summary;
}

}  // namespace faultline
