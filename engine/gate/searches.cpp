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

/// The options of a search for the second model's faults. Only the models' order and the folder
/// differ between the two directions.
SearchOptions directed(SearchOptions search, const char* folder) {
  search.output.path /= folder;
  search.budget.count = search.budget.count.value_or(kGateQueries) / 2;
  if (search.budget.seconds) *search.budget.seconds /= 4;
  search.method = {.population = search.method.population,
                   .pose = search.method.pose,
                   .wrong = 2,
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

GateSearches::GateSearches(const SearchOptions& options, const Outputs& outputs, Job& job)
    : job_(job),
      forwards_(directed(options, "regressions")),
      backwards_(directed(options, "fixes")),
      testbed_(options, job.cards(options.models, 2, 2),
               RunFolder{forwards_.output.path}.generator(), job, oracle::Purpose::replacing) {
  if (!testbed_.can_generate()) forwards_.method.name = "anchored";
  for_regressions_.emplace("gate", testbed_, forwards_, job);
  RunFolder{backwards_.output.path}.claim(outputs, 2, false);
}

void GateSearches::run() {
  if (for_regressions_) regressions_ = perform_search(*for_regressions_, job_);
  if (job_.stop_requested()) return;
  backwards_.method.name = regressions_.method;
  testbed_.reverse_models();
  SearchRun for_fixes("gate", testbed_, backwards_, job_);
  fixes_ = perform_search(for_fixes, job_);
  testbed_.reverse_models();
}

GateCheck GateSearches::check(const Waivers& waivers, double most_ratio) const {
  // Each search saw the models in its own order, and sought the faults of its second.
  std::vector<oracle::AnswerPair> pairs;
  for (const RunResult* search : {&regressions_, &fixes_}) {
    for (const KindCount& kind : search->kinds) {
      oracle::AnswerPair pair{kind.label, kind.predictions.at(0), kind.predictions.at(1)};
      if (pair.first != pair.label) continue;
      if (search == &fixes_) std::swap(pair.first, pair.second);
      pairs.insert(pairs.end(), kind.count, pair);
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
    data::ImageSet some = dataset.measuring().select(rows);
    some.images = data::converted(some.images, testbed_.shape());
    const auto queries = [&](const RunResult& search) {
      return label < std::ssize(search.class_queries) ? search.class_queries[label] : 0;
    };
    evidence.queries = std::min(queries(regressions_), queries(fixes_));
    evidence.confirmed = static_cast<int>(testbed_.referee().confirmed_rows(some).size());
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
