#include "engine/gate/searches.hpp"

#include <fmt/format.h>

#include "core/format.hpp"
#include "core/text.hpp"
#include "data/transforms.hpp"
#include "engine/report/sentences.hpp"

namespace faultline {
namespace {

constexpr std::int64_t kGateQueries = 40'000;
constexpr std::int64_t kFewestQueries = 4000;
constexpr std::size_t kJudgedPerClass = 100;

/// The options of a search for the faults of one model, counted from 1.
SearchOptions directed(SearchOptions search, const char* folder, int wrong) {
  search.output.path /= folder;
  search.budget.count = search.budget.count.value_or(kGateQueries) / 2;
  if (search.budget.seconds) *search.budget.seconds /= 4;
  search.method = {.population = search.method.population,
                   .pose = search.method.pose,
                   .wrong = wrong,
                   .black_box = true};
  return search;
}

std::vector<std::string> cautions_about(const RunResult& search, const RunResult& reverse) {
  std::vector<std::string> cautions;
  if (!search.reliable)
    cautions.emplace_back("The generator or the referee is too weak to vouch for findings.");
  if (search.uses_generator && search.generator.collapsed)
    cautions.emplace_back(
        "The generator misses much of the real variety, so a search would miss faults.");
  if (search.uses_generator && search.generator.tuning)
    cautions.emplace_back(
        "The generator was tuned for particular models, so the effort is not even. Give a plain "
        "one.");
  if (search.queries != reverse.queries)
    cautions.emplace_back("--time ended a search early, so the effort is not even.");
  if (search.queries + reverse.queries < kFewestQueries)
    cautions.push_back(
        fmt::format("A verdict needs at least {} queries.", with_commas(kFewestQueries)));
  return cautions;
}

}  // namespace

GateSearches::GateSearches(Testbed& testbed, const Outputs& outputs, Job& job)
    : job_(job),
      forwards_(directed(testbed.options(), "regressions", 2)),
      backwards_(directed(testbed.options(), "fixes", 1)),
      testbed_(testbed) {
  if (!testbed.generator()->can_generate()) forwards_.method.name = "anchored";
  for_regressions_.emplace("gate", testbed_, forwards_, job);
  RunFolder{backwards_.output.path}.claim(outputs, 2, false);
}

Path GateSearches::own_generator(const SearchOptions& options) {
  return RunFolder{options.output.path / "regressions"}.generator();
}

void GateSearches::add_to(GateRun& run, const search::Waivers& waivers, double most_ratio) {
  if (for_regressions_) regressions_ = perform_search(*for_regressions_, job_);
  if (job_.stop_requested()) return;
  backwards_.method.name = regressions_.method;
  SearchRun for_fixes("gate", testbed_, backwards_, job_);
  fixes_ = perform_search(for_fixes, job_);
  if (job_.stop_requested()) return;
  testbed_.prepare_referee({});  // Searches that were finished before have not.
  run.other_checks.push_back(check(waivers, most_ratio));
  run.other_searches = tried();
  add_evidence(run.real.classes);
}

GateCheck GateSearches::check(const search::Waivers& waivers, double most_ratio) const {
  // Each search counts only with the faults that it sought.
  std::vector<oracle::AnswerPair> pairs;
  for (const auto& [search, loss] : {std::pair(&regressions_, 1), {&fixes_, -1}}) {
    for (const KindCount& kind : search->kinds) {
      const oracle::AnswerPair pair{kind.label, kind.predictions.at(0), kind.predictions.at(1)};
      if (pair.loss() == loss) pairs.insert(pairs.end(), kind.count, pair);
    }
  }
  GateCheck check = search_check({std::move(pairs), waivers}, testbed_.inputs().dataset.class_names,
                                 most_ratio, cautions_about(regressions_, fixes_));
  if (const std::string blind = blind_spots_sentence(regressions_); !blind.empty())
    check.reason += " " + blind;
  return check;
}

void GateSearches::add_evidence(std::vector<ClassEvidence>& classes) const {
  const data::Dataset& dataset = testbed_.inputs().dataset;
  const auto members = dataset.measuring().rows_by_class(dataset.class_count());
  for (ClassEvidence& evidence : classes) {
    const int label = evidence.label;
    std::vector<std::size_t> rows = Random(0).choose(kJudgedPerClass, members[label].size());
    for (std::size_t& row : rows) row = members[label][row];
    const data::ImageSet some = testbed_.referee().measuring.images.select(rows);
    const auto queries = [&](const RunResult& search) {
      return label < std::ssize(search.class_queries) ? search.class_queries[label] : 0;
    };
    evidence.queries = std::min(queries(regressions_), queries(fixes_));
    evidence.confirmed = static_cast<int>(testbed_.referee().referee->confirmed_rows(some).size());
  }
}

std::string GateSearches::tried() const {
  const PoseBounds& pose = regressions_.settings.pose;
  std::string searched = regressions_.uses_generator ? "generated images" : "";
  if (pose.rotation > 0) {
    searched = fmt::format(
        "real{} images that were turned by up to {:.0f} degrees, zoomed by {}, shifted by {}, and "
        "warped",
        searched.empty() ? "" : " and generated", pose.rotation, percent(pose.zoom, 0),
        percent(pose.shift, 0));
  }
  return fmt::format("{} queries of {}", with_commas(regressions_.queries + fixes_.queries),
                     searched);
}

}  // namespace faultline
