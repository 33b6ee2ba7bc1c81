#include "apps/report/galleries.hpp"

#include <fmt/format.h>

#include "apps/report/html.hpp"
#include "data/text.hpp"

namespace faultline::apps {
namespace {

constexpr std::size_t kPerKind = 7;
constexpr std::size_t kOpenKinds = 12;
constexpr std::size_t kMostKinds = 150;

std::string heading(const data::Kind& kind, const std::vector<std::string>& names) {
  std::string answers;
  for (std::size_t model = 0; model < kind.predictions.size(); ++model) {
    const int answer = kind.predictions[model];
    answers += fmt::format(R"({}<span class="{}">{}</span> {})", model == 0 ? "" : ", ",
                           colour_of(model), letter_of(model),
                           answer == kind.label
                               ? "is right"
                               : R"(says <span class="wrong">)" +
                                     escaped(data::answer_name(names, answer)) + "</span>");
  }
  return fmt::format(R"(<h3>Label {}: {} <span class="soft">({} {})</span></h3>)",
                     escaped(names[kind.label]), answers, data::with_commas(std::ssize(kind.rows)),
                     kind.rows.size() == 1 ? "finding" : "findings");
}

std::string figure(const data::Findings& findings, std::size_t row, const data::ImageSet* sources) {
  const data::Finding& found = findings.records[row];
  const std::vector<std::string>& names = findings.class_names;
  std::string caption;
  for (std::size_t model = 0; model < found.predictions.size(); ++model) {
    const int answer = found.predictions[model];
    caption += fmt::format(
        R"(<div{}>{}: {}{}</div>)", answer == found.label ? "" : R"( class="wrong")",
        letter_of(model), escaped(data::answer_name(names, answer)),
        answer == kNoAnswer
            ? ""
            : fmt::format(" ({:.0f}%)", 100 * found.probabilities[model * names.size() + answer]));
  }
  const int seed = found.origin.seed_index;
  return fmt::format(
      "<figure>{}{}<figcaption>{}#{}, {}</figcaption></figure>\n",
      image_tag(findings.images[row], fmt::format("Finding {}; the referee is {:.1f}% sure of {}",
                                                  row, 100 * found.confidence, names[found.label])),
      sources != nullptr && seed >= 0
          ? image_tag(sources->images[seed], "The image that it was made from")
          : "",
      caption, row, seed >= 0 ? "an edit" : "generated");
}

}  // namespace

std::string galleries(const data::Findings& findings, const data::ImageSet* sources) {
  std::vector<data::Kind> kinds = data::kinds_of(findings);
  const std::size_t all_kinds = kinds.size();
  kinds.resize(std::min(all_kinds, kMostKinds));
  std::string html;
  for (std::size_t k = 0; k < kinds.size(); ++k) {
    if (k == kOpenKinds)
      html +=
          fmt::format("<details><summary>{} rarer kinds</summary>\n", kinds.size() - kOpenKinds);
    html += heading(kinds[k], findings.class_names) + R"(<div class="gallery">)";
    // Evenly through the run, not the best: the gallery must be a fair sample.
    const std::vector<std::size_t>& rows = kinds[k].rows;
    const std::size_t count = std::min(kPerKind, rows.size());
    for (std::size_t i = 0; i < count; ++i)
      html += figure(findings, rows[(2 * i + 1) * rows.size() / (2 * count)], sources);
    html += "</div>\n";
  }
  if (all_kinds > kinds.size())
    html += fmt::format("<p>The other {} kinds are listed in summary.json.</p>",
                        all_kinds - kinds.size());
  return kinds.size() > kOpenKinds ? html + "</details>\n" : html;
}

std::string dropped_gallery(const search::Campaign& campaign) {
  std::string html;
  for (const auto& [reason, title] :
       {std::pair(search::Outcome::unrealistic, "Too far from real images"),
        {search::Outcome::unlabelled, "The referee abstained"},
        {search::Outcome::near_copy, "Near copies of findings"}}) {
    const data::Images& images = campaign.dropped(reason);
    if (images.count() == 0) continue;
    html += fmt::format(R"(<h3>{}</h3><div class="dropped">)", title);
    for (std::size_t i = 0; i < images.count(); ++i) html += image_tag(images[i], title);
    html += "</div>\n";
  }
  return html.empty() ? html
                      : "<h2>Failures that were not counted</h2>\n<p class=\"soft\">The first "
                        "few of each sort.</p>" +
                            html;
}

}  // namespace faultline::apps
