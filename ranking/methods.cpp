#include "ranking/methods.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "data/results/json.hpp"
#include "data/results/named.hpp"
#include "oracle/scores/effects.hpp"

namespace faultline::ranking {

namespace {

/// Empty when any run lacks the figure.
std::vector<double> values_in(const std::vector<ComparedRun>& runs, const std::string& figure) {
  std::vector<double> values;
  for (const ComparedRun& run : runs) {
    const Json value = json_of(run).at(figure);
    if (!value.is_number()) return {};
    values.push_back(value);
  }
  return values;
}

Mean mean_over(const std::vector<double>& values) {
  if (values.empty()) return {};
  const auto [value, low, high] = oracle::mean_interval(values);
  return values.size() > 1 ? Mean{value, low, high} : Mean{value};
}

/// The flat objects as rows, under the keys of the first.
std::string csv_of(const std::vector<Json>& rows) {
  std::vector<std::string> cells;
  for (const auto& item : rows.at(0).items()) cells.push_back(item.key());
  std::string text = fmt::format("{}\n", fmt::join(cells, ","));
  for (const Json& row : rows) {
    cells.clear();
    for (const Json& value : row)
      cells.push_back(value.is_string() ? data::csv_cell(value.get<std::string>())
                      : value.is_null() ? ""
                                        : value.dump());
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace

ComparedRun compared_run(const RunResult& summary, const std::string& folder_name,
                         const std::optional<CoverageInfo>& coverage) {
  const Funnel& funnel = summary.funnel;
  ComparedRun run{summary.method,
                  summary.seed,
                  folder_name,
                  summary.reliable,
                  summary.findings,
                  std::ssize(summary.kinds),
                  summary.tuning_seconds + summary.seconds,
                  summary.gradient_passes,
                  funnel.queries,
                  funnel.failing,
                  funnel.realistic,
                  funnel.labelled};
  if (summary.paper) {
    run.paper_failures = value_named(*summary.paper, "failures");
    run.paper_unique_faults = value_named(*summary.paper, "unique_faults");
  }
  if (coverage)
    std::tie(run.nc, run.kmnc, run.nbc) = std::tie(coverage->nc, coverage->kmnc, coverage->nbc);
  if (const auto& scores = summary.scores)
    std::tie(run.frechet, run.kid, run.precision, run.recall, run.vendi, run.shannon) =
        std::tie(scores->frechet, scores->kid, scores->precision, scores->recall, scores->vendi,
                 scores->shannon);
  return run;
}

void add_statistics(std::vector<MethodResult>& methods) {
  const Json figures = json_of(ComparedRun());
  const std::vector<double> first = values_in(methods.at(0).runs, "findings");
  const double base = oracle::mean_interval(first).value;
  for (MethodResult& method : methods) {
    method.reliable = std::ranges::all_of(method.runs, &ComparedRun::reliable);
    for (const auto& item : figures.items()) {
      if (!is_one_of(item.key(), {"method", "seed", "run", "reliable"}))
        method.mean.emplace_back(item.key(), mean_over(values_in(method.runs, item.key())));
    }
    const std::vector<double> own = values_in(method.runs, "findings");
    method.effect = {.a12 = oracle::superiority(own, first),
                     .p_value = oracle::welch_p_value(own, first)};
    if (base > 0) method.effect.ratio = oracle::mean_interval(own).value / base;
  }
}

std::string runs_csv(const CompareResult& result) {
  std::vector<Json> rows;
  for (const MethodResult& method : result.methods) {
    for (const ComparedRun& run : method.runs)
      rows.emplace_back(Json{{"name", method.name}}).update(json_of(run));
  }
  return csv_of(rows);
}

std::string methods_csv(const CompareResult& result) {
  std::vector<Json> rows;
  for (const MethodResult& method : result.methods) {
    const Json entry = json_of(method);
    Json& row = rows.emplace_back(
        Json{{"name", method.name}, {"runs", method.runs.size()}, {"reliable", method.reliable}});
    row.update(entry["effect"]);
    for (const auto& item : entry["mean"].items()) {
      row[item.key()] = item.value()["value"];
      for (const char* end : {"low", "high"}) row[item.key() + "_" + end] = item.value()[end];
    }
  }
  return csv_of(rows);
}

}  // namespace faultline::ranking
