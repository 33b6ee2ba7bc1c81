#include "apps/report/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "apps/report/html.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kMostClasses = 20;

/// The step of 1, 2 or 5 times a power of ten that divides `range` into at most five parts.
double tick_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(range / 5)));
  for (const double factor : {1, 2, 5}) {
    if (5 * factor * power >= range) return factor * power;
  }
  return 10 * power;
}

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

std::string funnel_chart(const Json& funnel) {
  const std::vector<std::pair<const char*, const char*>> stages{
      {"queries", "run through both models"},
      {"failing", "they disagree, with no tie"},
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
  constexpr double kLeft = 56;
  constexpr double kRight = 440;
  constexpr double kTop = 12;
  constexpr double kBottom = 230;
  const double most = std::max(5.0, static_cast<double>(findings.records.size()));
  seconds = std::max(seconds, 0.01);
  const auto x = [&](double time) { return kLeft + (kRight - kLeft) * time / seconds; };
  const auto y = [&](double count) { return kBottom - (kBottom - kTop) * count / most; };
  std::string svg =
      R"(<svg id="timeline" viewBox="0 0 510 272" role="img" aria-label="Findings over time">)";
  for (int tick = 0; tick * tick_step(most) <= most; ++tick) {
    const double count = tick * tick_step(most);
    svg += fmt::format(
        R"(<path d="M{} {:.1f}H{}" stroke="#d8dee4"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
        kLeft, y(count), kRight, kLeft - 6, y(count) + 4, data::with_commas(std::llround(count)));
  }
  for (int tick = 0; tick * tick_step(seconds) <= seconds; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)",
                       x(tick * tick_step(seconds)), kBottom + 17, tick * tick_step(seconds));
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">seconds of search</text>)",
                     (kLeft + kRight) / 2, kBottom + 36);
  std::vector<double> label_heights;
  const auto line = [&](const char* colour, const char* label, auto counts) {
    std::string points = fmt::format("{},{}", kLeft, kBottom);
    double count = 0;
    for (std::size_t row = 0; row < findings.records.size(); ++row) {
      count += counts(findings.records[row]) ? 1 : 0;
      if (row % (findings.records.size() / 200 + 1) == 0)
        points += fmt::format(" {:.1f},{:.1f}", x(findings.records[row].seconds), y(count));
    }
    double height = y(count) + 4;
    while (std::ranges::any_of(label_heights,
                               [&](double other) { return std::abs(other - height) < 13; }))
      ++height;
    label_heights.push_back(height);
    svg += fmt::format(
        R"svg(<polyline points="{0} {1},{2:.1f}" fill="none" style="stroke:var(--{3})" stroke-width="2"/><text x="{4}" y="{5:.1f}" style="fill:var(--{3})">{6}</text>)svg",
        points, kRight, y(count), colour, kRight + 6, height, label);
  };
  line("ink", "all", [](const data::Finding&) { return true; });
  line("a", "A wrong",
       [](const data::Finding& found) { return found.predictions.front() != found.label; });
  line("b", "B wrong",
       [](const data::Finding& found) { return found.predictions.back() != found.label; });
  return svg + "</svg>\n";
}

std::string heat_map(const data::Findings& findings, std::size_t model) {
  std::map<std::pair<int, int>, int> cells;
  int most = 1;
  for (const data::Finding& found : findings.records) {
    if (found.predictions[model] != found.label)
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
                    model == 0 ? "11,98,196" : "184,74,0", 0.08 + 0.92 * depth,
                    depth > 0.65 ? "#fff" : "inherit", name(label), name(answer), count);
    }
    html += "</tr>";
  }
  html += "</table></div>\n";
  return classes.size() < findings.class_names.size()
             ? html + R"(<p class="soft">The 20 classes most involved.</p>)"
             : html;
}

}  // namespace faultline::apps
