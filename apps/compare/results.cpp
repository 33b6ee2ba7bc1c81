#include "apps/compare/results.hpp"

#include <fmt/ranges.h>

#include "apps/figures/scores.hpp"
#include "apps/runs/run_folder.hpp"
#include "data/formats/csv.hpp"
#include "data/text.hpp"
#include "oracle/scores/effects.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kExamples = 22;

/// Empty when any run lacks the figure.
std::vector<double> values_in(const Json& runs, const std::string& key) {
  std::vector<double> values;
  for (const Json& run : runs) {
    if (!run.at(key).is_number()) return {};
    values.push_back(run.at(key));
  }
  return values;
}

Json means_of(const Json& runs) {
  Json means;
  for (const auto& item : runs[0].items()) {
    if (data::is_one_of(item.key(), {"method", "seed", "run", "reliable"})) continue;
    const std::vector<double> values = values_in(runs, item.key());
    Json& mean = means[item.key()] = {{"value", nullptr}, {"low", nullptr}, {"high", nullptr}};
    if (values.empty()) continue;
    const oracle::Interval interval = oracle::mean_interval(values);
    mean["value"] = interval.value;
    if (values.size() > 1) mean.update({{"low", interval.low}, {"high", interval.high}});
  }
  return means;
}

Json effect_of(const Json& runs, const Json& first_runs) {
  const std::vector<double> own = values_in(runs, "findings");
  const std::vector<double> first = values_in(first_runs, "findings");
  const double base = oracle::mean_interval(first).value;
  const std::optional<double> chance = oracle::welch_p_value(own, first);
  return {{"ratio", base > 0 ? Json(oracle::mean_interval(own).value / base) : Json()},
          {"a12", oracle::superiority(own, first)},
          {"p_value", chance ? Json(*chance) : Json()}};
}

/// The flat objects as rows, under the keys of the first.
std::string csv_of(const std::vector<Json>& rows) {
  std::vector<std::string> cells;
  for (const auto& item : rows.at(0).items()) cells.push_back(item.key());
  std::string text = fmt::format("{}\n", fmt::join(cells, ","));
  for (const Json& row : rows) {
    cells.clear();
    for (const Json& value : row) {
      cells.push_back(value.is_string() ? data::csv_cell(value.get<std::string>())
                      : value.is_null() ? ""
                                        : value.dump());
    }
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

}  // namespace

void Contestant::add(const Json& summary, const Json& coverage, const data::Findings& findings) {
  const double tuning = summary["tuning_seconds"];
  Json run{{"method", summary["method"]},
           {"seed", summary["seed"]},
           {"run", Path(summary["report"].get<std::string>()).parent_path().filename()},
           {"reliable", summary["reliable"]},
           {"findings", summary["findings"]},
           {"kinds", summary["kinds"].size()},
           {"seconds", tuning + summary["seconds"].get<double>()},
           {"gradient_passes", summary["gradient_passes"]}};
  for (const std::string key : {"queries", "failing", "realistic", "labelled"})
    run[key] = summary["funnel"][key];
  for (const std::string key : {"failures", "unique_faults"})
    run["paper_" + key] = recorded(summary, "/paper/" + key);
  for (const std::string key : {"nc", "kmnc", "nbc"}) run[key] = recorded(coverage, "/" + key);
  for (const std::string key : {"frechet", "kid", "precision", "recall", "vendi", "shannon"})
    run[key] = recorded(summary, "/scores/" + key);
  for (const data::Finding& finding : findings.records) {
    queries.push_back(static_cast<double>(finding.query));
    seconds.push_back(tuning + finding.seconds);
  }
  if (runs.empty()) {
    const std::size_t count = std::min(kExamples, findings.records.size());
    examples.images.shape = findings.images.shape;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = (2 * i + 1) * findings.records.size() / (2 * count);
      examples.images.append(findings.images[row]);
      examples.labels.push_back(findings.records[row].label);
    }
  }
  runs.push_back(std::move(run));
}

Json standings(const std::vector<Contestant>& contestants) {
  Json all = Json::array();
  for (const Contestant& contestant : contestants) {
    all.push_back(
        {{"name", contestant.name},
         {"reliable", std::ranges::all_of(contestant.runs,
                                          [](const Json& run) { return run["reliable"] == true; })},
         {"mean", means_of(contestant.runs)},
         {"effect", effect_of(contestant.runs, contestants[0].runs)},
         {"runs", contestant.runs}});
  }
  return all;
}

Table standings_rows(const Json& standings) {
  Table rows{{"method", "findings", "ratio", "A12", "p", "kinds", "failing", "queries", "seconds",
              "KMNC", "precision", "Vendi"}};
  for (const Json& entry : standings) {
    const auto mean = [&](const char* key) { return score_text(entry["mean"][key]["value"]); };
    const auto effect = [&](const char* key) {
      return rows.size() == 1 ? "" : score_text(entry["effect"][key]);
    };
    const Json& found = entry["mean"]["findings"];
    const std::string reach =
        found["high"].is_null()
            ? ""
            : " ± " + score_text(found["high"].get<double>() - found["value"].get<double>());
    rows.push_back(
        {entry["name"].get<std::string>() + (entry["reliable"] == true ? "" : " (unreliable)"),
         mean("findings") + reach, effect("ratio"), effect("a12"), effect("p_value"), mean("kinds"),
         mean("failing"), mean("queries"), mean("seconds"), mean("kmnc"), mean("precision"),
         mean("vendi")});
  }
  return rows;
}

std::string runs_csv(const Json& standings) {
  std::vector<Json> rows;
  for (const Json& entry : standings) {
    for (const Json& run : entry["runs"])
      rows.emplace_back(Json{{"name", entry["name"]}}).update(run);
  }
  return csv_of(rows);
}

std::string methods_csv(const Json& standings) {
  std::vector<Json> rows;
  for (const Json& entry : standings) {
    Json& row = rows.emplace_back(Json{
        {"name", entry["name"]}, {"runs", entry["runs"].size()}, {"reliable", entry["reliable"]}});
    row.update(entry["effect"]);
    for (const auto& item : entry["mean"].items()) {
      row[item.key()] = item.value()["value"];
      for (const char* end : {"low", "high"}) row[item.key() + "_" + end] = item.value()[end];
    }
  }
  return csv_of(rows);
}

}  // namespace faultline::apps
