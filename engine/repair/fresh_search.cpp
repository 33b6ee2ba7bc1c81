#include "engine/repair/fresh_search.hpp"

#include <fmt/format.h>

#include "engine/runs/run_folder.hpp"
#include "engine/runs/search_plan.hpp"
#include "engine/runs/search_run.hpp"

namespace faultline {

FreshSearch::FreshSearch(SearchOptions options, const Inputs& inputs, Job& job)
    : options_(std::move(options)), job_(job), dataset_(inputs.dataset) {
  options_.method.black_box = true;
  const std::unique_ptr<Testbed> testbed = testbed_for(inputs.models[0]);
  const GeneratorSetup* generator = testbed->generator();
  if (generator == nullptr ||
      (!generator->is_foreign() && (generator->file() == nullptr || !generator->file()->generator)))
    options_.method.name = "anchored";
  check_search_options(options_);
}

std::unique_ptr<Testbed> FreshSearch::testbed_for(const oracle::Model& model) const {
  auto testbed = std::make_unique<Testbed>(options_, Inputs{dataset_, {model}},
                                           RunFolder{options_.output.path}.generator(), job_);
  if (testbed->generator() != nullptr) testbed->generator()->forget_tuning();
  return testbed;
}

RunResult FreshSearch::perform(const oracle::Model& model, const std::string& name,
                               std::uint64_t series) {
  job_.say(fmt::format("Searching afresh: {}.", name));
  const std::unique_ptr<Testbed> testbed = testbed_for(model);
  SearchOptions own = options_;
  own.output.path /= name;
  own.seed = static_cast<std::int64_t>(Random(options_.seed).fork("fresh", series).bits() >> 33U);
  SearchRun run("retrain", *testbed, own, job_);
  RunResult summary = perform_search(run, job_);
  // Every version is searched as the first was, and with the referee that was trained for that.
  options_.method.name = summary.method;
  if (const GeneratorSetup* generator = testbed->generator()) {
    GeneratorOptions& files = options_.generator;
    if (generator->is_foreign() && files.draw_with.empty()) files.draw_with = files.path;
    files.path = generator->path();
  }
  return summary;
}

}  // namespace faultline
