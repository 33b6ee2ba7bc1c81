#include "apps/report/report.hpp"

#include <fmt/ranges.h>

#include "apps/figures/coverage.hpp"
#include "apps/figures/measurement.hpp"
#include "apps/figures/scores.hpp"
#include "apps/report/charts.hpp"
#include "apps/report/galleries.hpp"
#include "apps/report/html.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

using data::with_commas;

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}
std::string name_of(const Json& summary, std::size_t model) {
  return summary.at("models").at(model).at("name");
}

bool has_several_models(const Json& summary) { return summary.at("models").size() > 1; }

std::string headline(const Json& summary) {
  const std::int64_t findings = summary.at("findings");
  const std::size_t kinds = summary.at("kinds").size();
  if (summary.at("reliable") == false && summary.value("reliable_before_review", false)) {
    return fmt::format(
        "Unreliable: {} images passed the tests, but a person confirmed only {} of a sample.",
        with_commas(findings), percent(summary.at("review").at("confirmed_share"), 0));
  }
  if (!summary.at("reliable").get<bool>()) {
    return fmt::format(
        "Unreliable: {} images passed the tests, but the generator or the referee is too weak to "
        "vouch for them.",
        with_commas(findings));
  }
  if (findings > 0) {
    return fmt::format(
        "{} on {} distinct, realistic {}, of {} {}.",
        has_several_models(summary) ? "The models disagree" : name_of(summary, 0) + " is wrong",
        with_commas(findings), findings == 1 ? "image" : "images", kinds,
        kinds == 1 ? "kind" : "kinds");
  }
  return fmt::format("No finding in {} queries.", with_commas(summary.at("queries")));
}

std::string explanation(const Json& summary) {
  if (!has_several_models(summary)) {
    return summary.at("findings") != 0
               ? "A referee that never saw it is sure of another class for each."
               : "That is no proof that it has no faults.";
  }
  const Json& faults = summary.at("faults");
  if (summary.at("findings") != 0 && summary.at("models").size() > 2) {
    std::string text;
    for (std::size_t model = 0; model < faults.at("only").size(); ++model)
      text += fmt::format("{} {} on {}, ", model == 0 ? "Wrong alone is" : "then",
                          name_of(summary, model), with_commas(faults.at("only").at(model)));
    return text + fmt::format("and several are wrong on {}.", with_commas(faults.at("both")));
  }
  if (summary.at("findings") != 0) {
    return fmt::format("Only {} is wrong on {} of them, only {} on {}, and both on {}.",
                       name_of(summary, 0), with_commas(faults.at("only").at(0)),
                       name_of(summary, 1), with_commas(faults.at("only").at(1)),
                       with_commas(faults.at("both")));
  }
  const std::int64_t failing = summary.at("funnel").at("failing");
  return (failing == 0
              ? "The models never disagreed."
              : fmt::format("The models disagreed on {} images, but the referee accepted none.",
                            with_commas(failing))) +
         " That is no proof that they are equal" +
         (summary.at("warnings").empty() ? "." : ", least of all with the warnings of this run.");
}

std::string real_images_sentence(const Json& summary) {
  if (has_several_models(summary)) {
    std::string text;
    for (const Json& flips : summary.at("flips"))
      text += (text.empty() ? "" : " ") + flips_sentence(summary, flips);
    return text;
  }
  return fmt::format("It is right on {} of {} real images.",
                     percent(summary.at("models").at(0).at("accuracy")),
                     with_commas(summary.at("data").at("images")));
}

std::int64_t alone_wrong_on_real_images(const Json& summary, std::size_t model) {
  if (summary.at("models").size() == 2)
    return summary.at("flips").at(0).at(model == 0 ? "only_first_wrong" : "only_second_wrong");
  return std::llround((1 - summary.at("models").at(model).at("accuracy").get<double>()) *
                      summary.at("data").at("images").get<double>());
}

std::string paper_sentence(const Json& summary) {
  const Json& paper = summary.at("paper");
  std::string text =
      fmt::format("The paper's own count is {} failures", with_commas(paper.at("failures")));
  if (paper.contains("unique_faults"))
    text += fmt::format(" (#RF), {} unique (#URF), from {} seeds",
                        with_commas(paper.at("unique_faults")),
                        with_commas(paper.at("seeds_with_faults")));
  text += ". It asks neither for realism nor for a referee, and counts near copies.";
  if (summary.contains("unvetted"))
    text += fmt::format(" {} that the referee turned away are in unvetted.h5.",
                        with_commas(summary.at("unvetted")));
  return text;
}

std::string models_table(const Json& summary) {
  std::string rows;
  for (std::size_t i = 0; i < summary.at("models").size(); ++i) {
    const Json& model = summary.at("models").at(i);
    rows += fmt::format(
        R"(<tr><td class="{}"><b>{}</b> {}</td><td>{}, {}</td><td class="number">{}</td><td class="number">{}</td><td class="number">{}</td></tr>)",
        colour_of(i), letter_of(i), escaped(name_of(summary, i)), text_of(model.at("format")),
        escaped(text_of(model.at("preprocessing"))), percent(model.at("accuracy")),
        with_commas(alone_wrong_on_real_images(summary, i)),
        with_commas(summary.at("faults").at("only").at(i)));
  }
  return fmt::format(
      R"(<div class="scroll"><table id="models"><tr><th>Model</th><th>Read as</th><th class="number">Accuracy on real images</th>)"
      R"(<th class="number">{}: real images</th><th class="number">{}: findings</th></tr>{}</table></div>)",
      summary.at("models").size() == 2 ? "Alone wrong" : "Wrong",
      has_several_models(summary) ? "Alone wrong" : "Wrong", rows);
}

std::string certainty(const Json& summary) {
  const Json& referee = summary.at("referee");
  std::string html =
      "<h2>How sure this is</h2>\n" +
      paragraph(fmt::format("The findings are model-labelled, by a referee that never saw the "
                            "tested models. Of {} real images that it did not "
                            "train on, it accepted {} and labelled {} of those rightly. Findings "
                            "are harder than real images, so expect more "
                            "wrong or doubtful labels among them, and look at the galleries.",
                            with_commas(referee.at("held_out_images")),
                            percent(referee.at("accepted"), 1),
                            percent(referee.at("accepted_accuracy"))));
  if (const Json& quality = summary.at("generator").at("quality");
      !quality.is_null() && summary.at("uses_generator") == true) {
    html += paragraph(
        fmt::format("The generator's samples cover {} of held-out real images, where real samples "
                    "cover {}. It cannot show faults in what it cannot draw.",
                    percent(quality.at("recall"), 0), percent(quality.at("real").at("recall"), 0)));
    if (quality.contains("frechet"))
      html += paragraph(fmt::format("Their Fréchet distance is {}, against {} for real samples.",
                                    score_text(quality.at("frechet")),
                                    score_text(quality.at("real").at("frechet"))));
  }
  return html;
}

std::string scores_section(const Json& summary) {
  const Json& scores = summary.at("scores");
  if (scores.is_null()) return "";
  return R"(<div class="columns"><div><h2>Realism and diversity</h2><table id="scores">)" +
         figure_rows(score_rows(scores, "findings")) + "</table></div><div></div></div>" +
         paragraph(
             "A sample of the findings, and as many real images, each against other real images in "
             "the features of the referee's judge. "
             "Findings are hard cases, so they lie further out. `faultline score` gives this for "
             "all of them, and by class.",
             "soft");
}

std::string coverage_section(const Json& summary) {
  if (!summary.contains("coverage")) return "";
  const Json& coverage = summary.at("coverage");
  const std::string rows = figure_rows(coverage_rows(coverage, "findings"));
  return fmt::format(
      R"(<div class="columns"><div><h2>Coverage</h2><table id="coverage">{}</table></div><div><h2>Coverage over time</h2>{}</div></div>{})",
      rows, coverage_chart(coverage.at("over_time")),
      paragraph("Only findings count, so all the images are realistic. " +
                    text_of(coverage.at("definition")),
                "soft"));
}

std::string tuning_section(const Json& summary) {
  const Json& tuning = summary.at("generator").at("tuning");
  if (tuning.is_null() || summary.at("uses_generator") == false) return "";
  return "<h2>Tuning</h2>" +
         paragraph(
             "The first three curves are watched, and tuning backs off when they fall. The others "
             "are losses, before they are weighted. "
             "The network that accepts findings had no part in any of them.",
             "soft") +
         curve_charts(tuning.at("curves"));
}

std::string run_table(const Json& summary) {
  std::string rows;
  const auto row = [&](const std::string& name, const std::string& value) {
    rows += fmt::format("<tr><th>{}</th><td>{}</td></tr>", name, escaped(value));
  };
  const auto file = [](const Json& entry) {
    return fmt::format("{} (SHA-256 {:.16})", data::last_name(text_of(entry.at("path"))),
                       text_of(entry.at("sha256")));
  };
  row("Search", fmt::format("{}, seed {}, {} queries in {}", text_of(summary.at("method")),
                            text_of(summary.at("seed")), with_commas(summary.at("queries")),
                            duration(summary.at("seconds"))));
  row("Data", fmt::format("{} (measured on the split: {})",
                          data::last_name(text_of(summary.at("data").at("path"))),
                          text_of(summary.at("data").at("split"))));
  for (std::size_t model = 0; model < summary.at("models").size(); ++model) {
    for (const Json& entry : summary.at("models").at(model).at("files"))
      row({letter_of(model)}, file(entry));
  }
  const Json& generator = summary.at("generator");
  row(generator.contains("own") ? "Referee" : "Generator", file(generator));
  if (generator.contains("own")) row("Generator", file(generator.at("own")));
  const Json& versions = summary.at("versions");
  row("Software",
      fmt::format("Faultline {}, ONNX Runtime {}, LibTorch {}, on {}",
                  text_of(versions.at("faultline")), text_of(versions.at("onnxruntime")),
                  text_of(versions.at("libtorch")), text_of(summary.at("cpu"))));
  return R"(<h2>This run</h2><table class="soft">)" + rows + "</table>\n";
}

std::string verdict_paragraphs(const Json& summary) {
  return "<p><strong>" + escaped(headline(summary)) + "</strong></p>" +
         paragraph(explanation(summary)) + paragraph(real_images_sentence(summary)) +
         (summary.contains("review")
              ? R"(<p id="review"><b>)" + escaped(review_sentence(summary.at("review"))) +
                    "</b></p>"
              : "");
}

}  // namespace

std::string verdict_of(const Json& summary) {
  return headline(summary) + " " + explanation(summary);
}

std::string review_sentence(const Json& review) {
  const double share = review.at("confirmed_share");
  const double low = review.at("interval").at(0);
  const double high = review.at("interval").at(1);
  return fmt::format(
      "{} ± {:.0f} of findings confirmed by a person (95% interval {} to {}). Of {} seen blind, {} "
      "got another label and {} were unrecognisable.",
      percent(share, 0), 100 * std::max(share - low, high - share), percent(low, 0),
      percent(high, 0), with_commas(review.at("reviewed")), with_commas(review.at("relabelled")),
      with_commas(review.at("unrecognisable")));
}

std::string with_review(std::string page, const Json& summary) {
  constexpr std::string_view kOpening = R"(id="verdict">)";
  const std::size_t start = page.find(kOpening);
  const std::size_t end = page.find("</div>", start);
  if (end == std::string::npos || !summary.contains("flips")) return page;
  return page.replace(start + kOpening.size(), end - start - kOpening.size(),
                      verdict_paragraphs(summary));
}

std::string report_text(const Json& summary, const Path& page) {
  std::string funnel;
  for (const auto& [stage, count] : summary.at("funnel").items())
    funnel += fmt::format("{}{} {}", funnel.empty() ? "" : " > ", with_commas(count), stage);
  std::string text =
      fmt::format("{}\n{}\n\nFunnel: {}, in {}. Labels are model-labelled.\n", headline(summary),
                  explanation(summary), funnel, duration(summary.at("seconds")));
  if (summary.contains("paper")) text += paper_sentence(summary) + "\n";
  if (has_several_models(summary)) {
    std::vector<std::string> accuracies;
    for (const Json& model : summary.at("models"))
      accuracies.push_back(text_of(model.at("name")) + " " + percent(model.at("accuracy")));
    text += fmt::format("Accuracy: {}.\n", fmt::join(accuracies, ", "));
  }
  text += real_images_sentence(summary) + "\n";
  if (summary.contains("coverage"))
    text += "\n" + table(coverage_rows(summary.at("coverage"), "findings"));
  return text + fmt::format("\nReport: {}\n", page.native());
}

std::string report_page(const Json& summary, const search::Campaign& campaign,
                        const data::ImageSet* sources) {
  const data::Findings& findings = campaign.findings();
  std::string title = "Faultline: ";
  std::string body = R"(<p class="soft">Faultline report</p><h1>)";
  for (std::size_t model = 0; model < findings.model_names.size(); ++model) {
    const char* joint = model == 0 ? "" : " against ";
    title += joint + name_of(summary, model);
    body += fmt::format(R"({}<span class="{}">{}</span>)", joint, colour_of(model),
                        escaped(name_of(summary, model)));
  }
  body += "</h1>";
  body += R"(<div class="verdict" id="verdict">)" + verdict_paragraphs(summary) + "</div>";
  body += warning_paragraphs(summary.at("warnings"));
  body +=
      models_table(summary) + paragraph(
                                  "Findings were searched for, so their counts are not failure "
                                  "rates. Their labels come from a referee model, not from people.",
                                  "soft");
  for (const Json& note : summary.at("notes")) body += paragraph(note.get<std::string>(), "soft");
  body += fmt::format(
      R"(<div class="columns"><div><h2>From queries to findings</h2>{}</div><div><h2>Findings over time</h2>{}</div></div>)",
      funnel_chart(summary.at("funnel"), findings.model_names.size()) +
          (summary.contains("paper") ? paragraph(paper_sentence(summary), "soft") : ""),
      timeline_chart(findings, summary.at("seconds")));
  body += coverage_section(summary);
  if (!findings.records.empty()) {
    body +=
        R"(<h2>Which classes are confused</h2><p class="soft">A row is the label, and a column the wrong answer.</p><div class="columns">)";
    for (std::size_t model = 0; model < findings.model_names.size(); ++model) {
      body += fmt::format(R"(<div><h3 class="{}">{}: {}</h3>{}</div>)", colour_of(model),
                          letter_of(model), escaped(name_of(summary, model)),
                          heat_map(findings, model));
    }
    body += "</div>";
    body += "<h2>Findings by kind</h2>\n" +
            paragraph(std::string("An even sample of each kind. # is the row in findings.h5. ") +
                          (sources != nullptr
                               ? "The small picture is the training image that was edited."
                               : "--show-sources adds the training images that were edited."),
                      "soft") +
            galleries(campaign.findings(), sources);
  }
  body += dropped_gallery(campaign) + certainty(summary) + scores_section(summary) +
          tuning_section(summary) + run_table(summary);
  return html_page(title, body);
}

}  // namespace faultline::apps
