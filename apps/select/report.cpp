#include "apps/select/report.hpp"

#include <fmt/ranges.h>

#include "apps/figures/scores.hpp"
#include "apps/figures/shares.hpp"
#include "apps/report/html.hpp"

namespace faultline::apps {
namespace {

using Table = Table;

struct Section {
  std::string title;
  Table rows;
  std::string note;
};

std::string name_of(const Json& result, const Json& model) {
  return result["models"][model.get<std::size_t>()]["name"];
}

Section ranking_section(const Json& result) {
  Table rows{{"model"}};
  for (const Json& set : result["sets"])
    rows[0].push_back(
        fmt::format("{} ({})", set["name"].get<std::string>(), score_text(set["images"])));
  for (const Json& model : result["ranking"]) {
    std::vector<std::string>& row = rows.emplace_back(1, name_of(result, model));
    for (const Json& set : result["sets"]) {
      const Json& share = set["models"][model.get<std::size_t>()];
      row.push_back(fmt::format("#{} {}", share["rank"].get<int>(), share_text(share)));
    }
  }
  return {"Ranking", rows,
          "Rank, accuracy and its 95% interval. Models share a rank unless McNemar's test parts "
          "them. No model had a say in any set. Generated images are model-labelled."};
}

Section weakness_section(const Json& result) {
  Table rows{{"model", "classes", "kinds"}};
  for (const Json& model : result["ranking"]) {
    const Json& weak = result["models"][model.get<std::size_t>()]["weaknesses"];
    std::vector<std::string> classes;
    for (const Json& entry : weak["classes"])
      classes.push_back(
          fmt::format("{} ({})", entry["label"].get<std::string>(), percent(entry["share"], 1)));
    std::vector<std::string> kinds;
    for (const Json& entry : weak["kinds"])
      kinds.push_back(fmt::format("{} as {} ({})", entry["label"].get<std::string>(),
                                  entry["answer"].get<std::string>(), score_text(entry["count"])));
    rows.push_back({name_of(result, model),
                    classes.empty() ? "none" : fmt::format("{}", fmt::join(classes, ", ")),
                    fmt::format("{}", fmt::join(kinds, ", "))});
  }
  return {"Where each is weak", rows, "Mistakes that another candidate avoids, in all those sets."};
}

Section selector_section(const Json& result) {
  const Json& found = result["findings"];
  const Json& real = result["real"];
  Table rows{{"", fmt::format("held-out findings ({})", score_text(found["images"])),
              fmt::format("real images ({})", score_text(real["images"]))}};
  for (const auto& [key, title] : {std::pair("selector", "selector"),
                                   {"best_single", "best single model"},
                                   {"average", "average of probabilities"},
                                   {"most_confident", "most confident model"},
                                   {"perfect", "perfect choice"},
                                   {"right_choices", "selector, where the choice matters"}})
    rows.push_back({title, share_text(found[key]), share_text(real[key])});
  return {
      "The selector", rows,
      fmt::format("It sees: {}. It learnt the {} from {} findings and from training images. The "
                  "best single model is the best for each column.",
                  result["selector"]["features"].get<std::string>(),
                  result["selector"]["learns"].get<std::string>(),
                  score_text(result["selector"]["training_findings"]))};
}

Section validation_section(const Json& result) {
  Table rows{{"sees, learns", "findings", "disputed real images"}};
  for (const Json& entry : result["selector"]["validation"]) {
    rows.push_back(
        {entry["features"].get<std::string>() + ", " + entry["learns"].get<std::string>(),
         share_text(entry["findings"]), share_text(entry["real"])});
  }
  return {"The forests that were tried", rows, "On validation images, which chose among them."};
}

std::vector<Section> sections_of(const Json& result) {
  std::vector<Section> sections{ranking_section(result), weakness_section(result)};
  if (result.contains("selector")) sections.push_back(selector_section(result));
  return sections;
}

}  // namespace

std::string selection_verdict(const Json& result) {
  const Json& real = result["sets"][0]["models"];
  const auto leaders =
      std::ranges::count_if(real, [](const Json& model) { return model["rank"] == 1; });
  std::string text = name_of(result, result["ranking"][0]) +
                     (leaders == 1 ? " is the most accurate on real images."
                                   : " comes first, but is not clearly the best on real images.");
  if (!result.contains("selector")) return text;
  const auto clause = [&](const char* set) {
    const Json& scores = result[set];
    return fmt::format("{}{} ({} against {})", scores["outcome"] == "no gain" ? "" : "a ",
                       scores["outcome"].get<std::string>(),
                       percent(scores["selector"]["accuracy"]),
                       percent(scores["best_single"]["accuracy"]));
  };
  return text + fmt::format(
                    " Over the best single model, the selector brings {} on held-out "
                    "findings, and {} on real images.",
                    clause("findings"), clause("real"));
}

std::string selection_text(const Json& result) {
  std::string text;
  for (const auto& [title, rows, note] : sections_of(result))
    text += fmt::format("{}\n{}\n", title, table(rows));
  text += result["verdict"].get<std::string>() + "\n";
  for (const auto& [key, title] : {std::pair("output", "Selector"), {"report", "Report"}}) {
    if (result.contains(key))
      text += fmt::format("{}: {}\n", title, result[key].get<std::string>());
  }
  return text;
}

std::string selection_page(const Json& result) {
  const std::string title = "Choosing between models";
  std::string body = "<h1>" + title + "</h1>\n" +
                     paragraph(result["verdict"].get<std::string>(), "verdict") +
                     warning_paragraphs(result["warnings"]);
  std::vector<Section> sections = sections_of(result);
  if (result.contains("selector")) sections.push_back(validation_section(result));
  for (const auto& [heading, rows, note] : sections)
    body += "<h2>" + heading + "</h2>" + figure_table(rows) + paragraph(note, "soft");
  return html_page(title, body);
}

}  // namespace faultline::apps
