#include "engine/report/charts.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "core/format.hpp"
#include "core/text.hpp"
#include "data/imagenet.hpp"
#include "engine/report/plot.hpp"
#include "engine/report/tables.hpp"

namespace faultline {
namespace {

constexpr std::size_t kMostClasses = 20;
/// The style's colours that `colour_of` names, as red, green and blue.
constexpr std::array kModelColours{"11,98,196", "184,74,0", "111,66,168"};

std::vector<int> classes_most_involved(const std::map<std::pair<int, int>, int>& cells,
                                       std::size_t class_count) {
  std::vector<int> involved(class_count);
  for (const auto& [pair, count] : cells) {
    involved[pair.first] += count;
    involved[pair.second] += count;
  }
  std::vector<int> classes(class_count);
  std::iota(classes.begin(), classes.end(), 0);
  std::ranges::stable_sort(classes, std::greater{}, [&](int label) { return involved[label]; });
  classes.resize(std::min(class_count, kMostClasses));
  std::ranges::sort(classes);
  return classes;
}

}  // namespace

View funnel_chart(const RunResult& run) {
  const Funnel& funnel = run.funnel;
  const std::size_t models = run.models.size();
  View stages;
  const auto add = [&](const char* name, std::int64_t count, const char* meaning) {
    stages.push_back({{"name", name},
                      {"meaning", meaning},
                      {"count", with_commas(count)},
                      {"share", percent(static_cast<double>(count) /
                                            std::max(1.0, static_cast<double>(funnel.queries)),
                                        1)}});
  };
  add("queries", funnel.queries, models > 1 ? "run through the models" : "run through the model");
  add("failing", funnel.failing,
      run.method == "edits" ? "the mildest failure of each real image"
      : models > 1          ? "they disagree"
                            : "it misses the intended class");
  add("realistic", funnel.realistic, "as near real data as real images are");
  add("labelled", funnel.labelled, "the referee is sure of the class");
  add("distinct", funnel.distinct, "no near duplicate of an earlier one");
  return stages;
}

View timeline_chart(const data::FindingStore& findings, double seconds) {
  Plot plot{.id = "timeline",
            .title = "Findings over time",
            .x_name = "seconds of search",
            .least_top = 5};
  const std::vector<data::Kind> kinds = findings.kinds();
  const auto add = [&](const std::string& colour, const std::string& name, auto counts) {
    std::vector<bool> is_counted(findings.size());
    for (const data::Kind& kind : kinds) {
      for (const std::size_t row : kind.rows) is_counted[row] = counts(kind);
    }
    Plot::Line& line = plot.lines.emplace_back(Plot::Line{name, colour, {{0, 0}}});
    double count = 0;
    for (std::size_t row = 0; row < findings.size(); ++row) {
      count += is_counted[row] ? 1 : 0;
      if (row % (findings.size() / 200 + 1) == 0)
        line.points.emplace_back(findings.seconds()[row], count);
    }
    line.points.emplace_back(std::max(seconds, 0.01), count);
  };
  add("var(--ink)", "all", [](const data::Kind&) { return true; });
  const std::size_t models = findings.model_names().size();
  for (std::size_t model = 0; model < models && models > 1; ++model) {
    add(fmt::format("var(--{})", colour_of(model)), fmt::format("{} wrong", letter_of(model)),
        [&](const data::Kind& found) { return found.predictions[model] != found.label; });
  }
  return plot.view();
}

View coverage_chart(const std::vector<CoverageMoment>& over_time) {
  constexpr std::array kColours{"var(--ink)", "var(--a)", "var(--b)", "var(--both)",
                                "#1a7f37",    "#a0407a",  "#77702a"};
  Plot plot{.id = "coverage-chart",
            .title = "Coverage over time, in percent",
            .x_name = "queries",
            .logarithmic_x = true,
            .least_top = 100};
  for (const CriterionField& criterion : kCriterionFields) {
    Plot::Line line{criterion.name, kColours.at(plot.lines.size()), {}};
    for (const CoverageMoment& moment : over_time)
      line.points.emplace_back(moment.queries, 100 * moment.*criterion.share);
    plot.lines.push_back(line);
  }
  return plot.view();
}

View tuning_charts(const TuningInfo& tuning) {
  View plots = View::array();
  for (std::size_t curve = 1; curve < tuning.curves.size(); ++curve) {
    const std::vector<float>& steps = tuning.curves[0].second;
    const auto& [name, values] = tuning.curves[curve];
    Plot plot{.title = name,
              .x_name = "steps",
              .width = 210,
              .height = 130,
              .lines = {{"", "var(--a)", {}}}};
    for (std::size_t i = 0; i < std::min(steps.size(), values.size()); ++i)
      plot.lines[0].points.emplace_back(steps[i], values[i]);
    plots.push_back(plot.view());
  }
  return plots;
}

View heat_map(const data::FindingStore& findings, std::size_t model) {
  std::map<std::pair<int, int>, int> cells;
  int most = 1;
  for (const data::Kind& found : findings.kinds()) {
    if (found.predictions[model] != found.label && found.predictions[model] != kNoAnswer)
      most = std::max(most, cells[{found.label, found.predictions[model]}] +=
                            static_cast<int>(found.rows.size()));
  }
  const std::vector<int> classes = classes_most_involved(cells, findings.class_names().size());
  const std::vector<std::string> names = data::readable_names(findings.class_names());
  View heat{{"is_cut", classes.size() < names.size()},
            {"long_names",
             std::ranges::any_of(classes, [&](int label) { return names[label].size() > 3; })}};
  for (const int label : classes) {
    View row{{"name", names[label]}};
    for (const int answer : classes) {
      const int count = cells[{label, answer}];
      const double depth = std::sqrt(1.0 * count / most);
      const std::string style =
          fmt::format("background:rgba({},{:.2f});color:{}",
                      kModelColours.at(std::min(model, kModelColours.size() - 1)),
                      0.08 + 0.92 * depth, depth > 0.65 ? "#fff" : "inherit");
      row["cells"].push_back(
          count == 0 ? View()
                     : View{{"answer", names[answer]}, {"count", count}, {"style", style}});
    }
    heat["names"].push_back(names[label]);
    heat["rows"].push_back(row);
  }
  return heat;
}

}  // namespace faultline
