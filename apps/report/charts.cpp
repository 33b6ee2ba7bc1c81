#include "apps/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "apps/report/html.hpp"
#include "apps/report/plot.hpp"
#include "data/text.hpp"
#include "oracle/coverage/criteria.hpp"

namespace faultline::apps {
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

std::string funnel_chart(const Json& funnel, std::size_t models) {
  const std::vector<std::pair<const char*, const char*>> stages{
      {"queries", models > 1 ? "run through the models" : "run through the model"},
      {"failing", models > 1 ? "they disagree" : "it misses the intended class"},
      {"realistic", "as near real data as real images are"},
      {"labelled", "the referee is sure of the class"},
      {"distinct", "no near copy of an earlier one"}};
  std::string rows;
  for (const auto& [stage, meaning] : stages) {
    rows += fmt::format(
        R"(<tr><td>{}<div class="soft">{}</div></td><td class="number">{}</td><td style="width:36%"><div class="bar" style="width:{:.1f}%"></div></td></tr>)",
        stage, meaning, data::with_commas(funnel.at(stage)),
        100 * funnel.at(stage).get<double>() / std::max(1.0, funnel.at("queries").get<double>()));
  }
  return R"(<table id="funnel">)" + rows + "</table>\n";
}

std::string timeline_chart(const data::Findings& findings, double seconds) {
  Plot plot{.id = "timeline",
            .title = "Findings over time",
            .x_name = "seconds of search",
            .least_top = 5};
  const auto add = [&](const std::string& colour, const std::string& name, auto counts) {
    Plot::Line& line = plot.lines.emplace_back(Plot::Line{name, colour, {{0, 0}}});
    double count = 0;
    for (std::size_t row = 0; row < findings.records.size(); ++row) {
      count += counts(findings.records[row]) ? 1 : 0;
      if (row % (findings.records.size() / 200 + 1) == 0)
        line.points.emplace_back(findings.records[row].seconds, count);
    }
    line.points.emplace_back(std::max(seconds, 0.01), count);
  };
  add("var(--ink)", "all", [](const data::Finding&) { return true; });
  const std::size_t models = findings.model_names.size();
  for (std::size_t model = 0; model < models && models > 1; ++model) {
    add(fmt::format("var(--{})", colour_of(model)), fmt::format("{} wrong", letter_of(model)),
        [&](const data::Finding& found) { return found.predictions[model] != found.label; });
  }
  return plot.svg();
}

std::string coverage_chart(const Json& over_time) {
  constexpr std::array kColours{"var(--ink)", "var(--a)", "var(--b)", "var(--both)",
                                "#1a7f37",    "#a0407a",  "#77702a"};
  Plot plot{.id = "coverage-chart",
            .title = "Coverage over time, in percent",
            .x_name = "queries",
            .logarithmic_x = true,
            .least_top = 100};
  for (const std::string_view name : oracle::kCriterionNames) {
    Plot::Line line{data::upper(name), kColours.at(plot.lines.size()), {}};
    for (const Json& moment : over_time)
      line.points.emplace_back(moment.at("queries"), 100 * moment.at(name).get<double>());
    plot.lines.push_back(line);
  }
  return plot.svg();
}

std::string curve_charts(const Json& curves) {
  std::string html;
  for (const auto& [name, values] : curves.items()) {
    if (name == "step" || !curves.contains("step")) continue;
    Plot plot{.title = name,
              .x_name = "steps",
              .width = 210,
              .height = 130,
              .lines = {{"", "var(--a)", {}}}};
    for (std::size_t i = 0; i < values.size(); ++i)
      plot.lines[0].points.emplace_back(curves["step"][i], values[i]);
    html += fmt::format("<div><h3>{}</h3>{}</div>", escaped(name), plot.svg());
  }
  return R"(<div class="curves">)" + html + "</div>\n";
}

std::string heat_map(const data::Findings& findings, std::size_t model) {
  std::map<std::pair<int, int>, int> cells;
  int most = 1;
  for (const data::Finding& found : findings.records) {
    if (found.predictions[model] != found.label && found.predictions[model] != kNoAnswer)
      most = std::max(most, ++cells[{found.label, found.predictions[model]}]);
  }
  const std::vector<int> classes = classes_most_involved(cells, findings.class_names.size());
  const auto name = [&](int label) { return escaped(findings.class_names[label]); };
  const bool long_names = std::ranges::any_of(
      classes, [&](int label) { return findings.class_names[label].size() > 3; });
  std::string html =
      fmt::format(R"(<div class="scroll"><table class="heat{}"><thead><tr><th></th>)",
                  long_names ? " long" : "");
  for (const int answer : classes) html += "<th><span>" + name(answer) + "</span></th>";
  html += "</tr></thead>";
  for (const int label : classes) {
    html += "<tr><th>" + name(label) + "</th>";
    for (const int answer : classes) {
      const int count = cells[{label, answer}];
      const double depth = std::sqrt(1.0 * count / most);
      html +=
          count == 0
              ? R"(<td style="background:#f6f8fa"></td>)"
              : fmt::format(
                    R"(<td style="background:rgba({},{:.2f});color:{}" title="{} taken for {}">{}</td>)",
                    kModelColours.at(std::min(model, kModelColours.size() - 1)),
                    0.08 + 0.92 * depth, depth > 0.65 ? "#fff" : "inherit", name(label),
                    name(answer), count);
    }
    html += "</tr>";
  }
  html += "</table></div>\n";
  return classes.size() < findings.class_names.size()
             ? html + R"(<p class="soft">The 20 classes most involved.</p>)"
             : html;
}

}  // namespace faultline::apps
