#include "apps/repair/fresh_search.hpp"

#include <fmt/format.h>
#include "apps/runs/search_run.hpp"

namespace faultline::apps {

namespace {

Arguments search_arguments(const Arguments& arguments, const std::optional<Path>& generator,
                           std::int64_t queries) {
  Arguments own("retrain", {}, {});
  for (const Option& option : joined({data_options(),
                                      referee_options(),
                                      {{"force"}, {"pose"}, {"resume"}, {"checkpoint"}}})) {
    if (const auto text = arguments.text(option.name)) own.set(option.name, *text);
  }
  if (generator) own.set("generator", *generator);
  own.set("queries", std::to_string(queries));
  own.set("black-box", "true");
  return own;
}

}  // namespace

FreshSearch::FreshSearch(const Arguments& arguments, const oracle::Card& card,
                         const std::optional<Path>& generator, const Path& folder,
                         std::int64_t queries, Console& console)
    : arguments_(search_arguments(arguments, generator, queries)),
      folder_(folder),
      console_(console),
      testbed_(arguments_, {card}, RunFolder{folder}.generator(), console),
      random_(seed_of(arguments)) {
  testbed_.forget_tuning();
  if (!testbed_.draws_with_foreign() && (testbed_.file() == nullptr || !testbed_.file()->generator))
    arguments_.set("method", "anchored");
  std::ignore = SearchPlan(arguments_, 1, "nsga2");
}

Json FreshSearch::perform(const oracle::Model& model, const std::string& name,
                          std::uint64_t series) {
  console_.say(fmt::format("Searching afresh: {}.", name));
  if (testbed_.is_prepared()) testbed_.use_models({model});
  arguments_.set("output", folder_ / name);
  arguments_.set("seed", std::to_string(random_.fork("fresh", series).bits() >> 33U));
  Json summary = SearchRun("retrain", testbed_, arguments_, console_).perform({});
  // Every version is searched as the first was.
  if (summary.contains("method")) arguments_.set("method", summary["method"]);
  return summary;
}

}  // namespace faultline::apps
