#include <fmt/ranges.h>

#include "apps/compare/page.hpp"
#include "apps/report/html.hpp"
#include "apps/report/plot.hpp"

namespace faultline::apps {
namespace {

constexpr int kPoints = 60;

/// Mean findings against `axis`, which is "queries" or "seconds".
std::string progress_plot(const Json& result, const std::vector<Contestant>& contestants,
                          const std::string& axis) {
  Plot plot{.id = "by-" + axis,
            .title = "Findings against " + axis,
            .x_name = axis,
            .least_top = 1,
            .height = 340};
  for (std::size_t i = 0; i < contestants.size(); ++i) {
    const Contestant& contestant = contestants[i];
    const std::vector<double>& moments =
        axis == "queries" ? contestant.queries : contestant.seconds;
    const double last = result["methods"][i]["mean"][axis]["value"];
    // The golden angle keeps any number of hues apart.
    Plot::Line& line = plot.lines.emplace_back(
        Plot::Line{contestant.name, fmt::format("hsl({},75%,36%)", (212 + 137 * i) % 360), {}});
    for (int point = 0; point <= kPoints; ++point) {
      const double x = last * point / kPoints;
      const auto found = std::ranges::count_if(moments, [&](double moment) { return moment <= x; });
      line.points.emplace_back(
          x, static_cast<double>(found) / static_cast<double>(contestant.runs.size()));
    }
  }
  return "<div>" + plot.svg() + "</div>";
}

}  // namespace

std::string comparison_page(const Json& result, const std::vector<Contestant>& contestants,
                            const std::vector<std::string>& class_names) {
  const std::string title =
      fmt::format("Methods compared on {}",
                  fmt::join(result["models"].get<std::vector<std::string>>(), " and "));
  std::string body =
      "<h1>" + escaped(title) + "</h1>\n" +
      paragraph(result["verdict"].get<std::string>(), "verdict") +
      warning_paragraphs(result["warnings"]) + figure_table(standings_rows(result["methods"])) +
      paragraph(
          "Means over the seeds, and the 95% interval of the findings, which are distinct and "
          "model-labelled. Ratio, A12 (the chance that a run finds more) and p (Welch's test) are "
          "against the first row. Failing counts every wrong or disputed answer, as most papers "
          "do.",
          "soft") +
      R"(<h2>Findings, on average</h2><div class="columns">)" +
      progress_plot(result, contestants, "queries") +
      progress_plot(result, contestants, "seconds") + "</div>\n<h2>What they found</h2>" +
      paragraph("Evenly through each method's first run.", "soft");
  for (const Contestant& contestant : contestants) {
    body += fmt::format(R"(<h3><a href="./{}/report.html">{}</a></h3><div class="dropped">)",
                        escaped(contestant.runs[0]["run"].get<std::string>()),
                        escaped(contestant.name));
    const auto& [images, labels] = contestant.examples;
    for (std::size_t row = 0; row < labels.size(); ++row)
      body += image_tag(images[row], "Labelled " + class_names[labels[row]]);
    body += labels.empty() ? "Nothing.</div>\n" : "</div>\n";
  }
  return html_page(title, body);
}

}  // namespace faultline::apps
