#include "apps/repair/report.hpp"

#include <fmt/format.h>

#include "apps/figures/scores.hpp"
#include "apps/figures/shares.hpp"
#include "apps/report/html.hpp"
#include "apps/runs/run_folder.hpp"

namespace faultline::apps {
namespace {

constexpr std::array kVersions{"before", "control", "after"};

Table result_rows(const Json& result) {
  Table rows;
  const auto add = [&](const std::string& title, const auto& cell) {
    std::vector<std::string>& row = rows.emplace_back(1, title);
    for (const char* version : kVersions) {
      if (!result[version].is_null()) row.push_back(cell(version));
    }
  };
  const auto add_figure = [&](const std::string& title, const char* pointer, const auto& text) {
    add(title, [&](const char* version) { return text(recorded(result[version], pointer)); });
  };
  add("", [](const char* version) { return version; });
  add_figure("accuracy on real images", "/clean", share_text);
  add_figure("new mistakes on them", "/new_mistakes", score_text);
  add_figure("mended mistakes", "/mended_mistakes", score_text);
  add_figure("held-out findings right", "/held_out", share_text);
  add_figure("accuracy under FGSM", "/fgsm", share_text);
  add_figure("accuracy under PGD", "/pgd", share_text);
  if (result["after"].contains("search")) {
    add_figure("findings of a fresh search", "/search/findings", score_text);
    add_figure("their kinds", "/search/kinds", score_text);
  }
  return rows;
}

std::string method_sentence(const Json& result) {
  const Json& found = result["findings"];
  return fmt::format(
      "Of {} findings that the model got wrong, {} were trained on, {} chose the checkpoint, and "
      "{} "
      "were held out, with all their relatives. {}Attacks reach {:.3g} and are made on each "
      "version. "
      "Intervals are 95%, and findings are model-labelled.",
      score_text(found["wrong"]), score_text(found["training"]), score_text(found["validation"]),
      score_text(found["held_out"]),
      result["control"].is_null()
          ? ""
          : fmt::format("The control took the same {} steps, with real images in place of the "
                        "findings, repeated and posed alike. ",
                        score_text(result["steps"])),
      result["epsilon"].get<double>());
}

}  // namespace

std::string repair_verdict(const Json& result) {
  const Json& before = result["before"];
  const Json& after = result["after"];
  std::string text = fmt::format(
      "The new model gets {} of the held-out findings right. Its accuracy on real images is {}, "
      "against {} before{}.",
      percent(after["held_out"]["accuracy"], 1), percent(after["clean"]["accuracy"]),
      percent(before["clean"]["accuracy"]),
      after.value("is_worse", false) ? ", which is clearly worse" : "");
  if (result["control"].is_null()) {
    text += " Without a control, no change can be credited to the findings.";
  } else {
    const Json& contest = result["against_control"];
    text += fmt::format(
        " The control, trained alike without findings, gets {}, so on real images the findings {} "
        "(p = {:.2g}).",
        percent(result["control"]["clean"]["accuracy"]),
        contest["outcome"] == "gain"   ? "clearly help"
        : contest["outcome"] == "loss" ? "clearly harm"
                                       : "make no clear difference",
        contest["p_value"].get<double>());
  }
  if (!after.contains("search")) return text + " No fresh search was made.";
  text +=
      fmt::format(" A fresh search of {} queries makes {} findings, against {} before",
                  score_text(after["search"]["queries"]), score_text(after["search"]["findings"]),
                  score_text(before["search"]["findings"]));
  if (const Json control = recorded(result, "/control/search/findings"); !control.is_null())
    text += fmt::format(" and {} on the control", score_text(control));
  return text + ".";
}

std::string repair_text(const Json& result) {
  return fmt::format("{}\n{}\n\nModel: {}, with its card {}\nReport: {}\n",
                     table(result_rows(result)), result["verdict"].get<std::string>(),
                     result["output"].get<std::string>(), result["card"].get<std::string>(),
                     result["report"].get<std::string>());
}

std::string repair_page(const Json& result, const std::vector<RepairExample>& examples) {
  const std::string title = "Repair of " + result["model"].get<std::string>();
  std::string body = "<h1>" + escaped(title) + "</h1>\n" +
                     paragraph(result["verdict"].get<std::string>(), "verdict") +
                     warning_paragraphs(result["warnings"]) + figure_table(result_rows(result)) +
                     paragraph(method_sentence(result), "soft");
  for (const char* version : kVersions) {
    if (result[version].contains("search"))
      body += fmt::format(R"(<a href="{0}/report.html">The search: {0}</a><br>)", version);
  }
  if (result["rounds"].size() > 1) {
    Table rows{{"round", "findings trained on", "steps", "checkpoint kept at"}};
    for (const Json& round : result["rounds"])
      rows.push_back({std::to_string(rows.size()), score_text(round["findings"]),
                      score_text(round["steps"]), score_text(round["kept_steps"])});
    body += "<h2>Rounds</h2>" + figure_table(rows);
  }
  body += "<h2>Held-out findings</h2>" + paragraph("A random sample.", "soft") +
          R"(<div class="gallery">)";
  for (const auto& [image, label, before, after] : examples) {
    body += fmt::format(
        R"(<figure>{}<figcaption>label: {}<div class="wrong">before: {}</div><div{}>after: {}</div></figcaption></figure>)",
        image_tag(image, "Labelled " + label), escaped(label), escaped(before),
        after == label ? "" : R"( class="wrong")", escaped(after));
  }
  return html_page(title, body + "</div>\n");
}

}  // namespace faultline::apps
