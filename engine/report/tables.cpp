#include "engine/report/tables.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace faultline {

namespace {

/// Such as "97.4% (96.1 to 98.3)".
std::string share_text(const std::optional<Share>& share) {
  if (!share) return "-";
  const int decimals = share->images >= 2000 ? 2 : 1;
  return fmt::format("{} ({:.{}f} to {:.{}f})", percent(share->accuracy, decimals),
                     100 * share->low, decimals, 100 * share->high, decimals);
}

/// A table with these rows' titles, and a column of `cells` for each heading.
Table by_columns(const std::vector<std::string>& titles,
                 const Named<std::vector<std::string>>& columns) {
  Table rows{{""}};
  for (const std::string& title : titles) rows.push_back({title});
  for (const auto& [heading, cells] : columns) {
    rows[0].push_back(heading);
    for (std::size_t i = 0; i < titles.size(); ++i)
      rows[i + 1].push_back(i < cells.size() ? cells[i] : "-");
  }
  return rows;
}

Section ranking_section(const SelectResult& result) {
  Table rows{{"model"}};
  for (const RankedSet& set : result.sets)
    rows[0].push_back(fmt::format("{} ({})", set.name, with_commas(set.images)));
  for (const int model : result.ranking) {
    std::vector<std::string>& row = rows.emplace_back(1, result.models[model].name);
    for (const RankedSet& set : result.sets)
      row.push_back(fmt::format("#{} {}", set.models[model].rank, share_text(set.models[model])));
  }
  return {"Ranking", rows,
          "Rank, accuracy and its 95% interval. Models share a rank unless McNemar's test parts "
          "them. No model had a say in any set. Generated images are model-labelled."};
}

Section weakness_section(const SelectResult& result) {
  Table rows{{"model", "classes", "kinds"}};
  for (const int place : result.ranking) {
    const RankedModel& model = result.models[place];
    std::vector<std::string> classes;
    std::vector<std::string> kinds;
    classes.reserve(model.weaknesses.classes.size());
    kinds.reserve(model.weaknesses.kinds.size());
    for (const WeakClass& weak : model.weaknesses.classes)
      classes.push_back(fmt::format("{} ({})", weak.label, percent(weak.share, 1)));
    for (const WeakKind& weak : model.weaknesses.kinds)
      kinds.push_back(
          fmt::format("{} as {} ({})", weak.label, weak.answer, with_commas(weak.count)));
    rows.push_back({model.name,
                    classes.empty() ? "none" : fmt::format("{}", fmt::join(classes, ", ")),
                    fmt::format("{}", fmt::join(kinds, ", "))});
  }
  return {"Where each is weak", rows, "Mistakes that another candidate avoids, in all those sets."};
}

Section selector_section(const SelectorInfo& selector, const SelectorScores& found,
                         const SelectorScores& real) {
  const auto column = [](const char* name, const SelectorScores& of) {
    return std::pair(fmt::format("{} ({})", name, with_commas(of.images)),
                     std::vector{share_text(of.selector), share_text(of.best_single),
                                 share_text(of.average), share_text(of.most_confident),
                                 share_text(of.perfect), share_text(of.right_choices)});
  };
  return {
      "The selector",
      by_columns({"selector", "best single model", "average of probabilities",
                  "most confident model", "perfect choice", "selector, where the choice matters"},
                 {column("held-out findings", found), column("real images", real)}),
      fmt::format("It sees: {}. It learnt the {} from {} findings and from training images. The "
                  "best single model is the best for each column.",
                  selector.features, selector.learns, with_commas(selector.training_findings))};
}

}  // namespace

Table coverage_rows(const CoverageInfo& coverage, const std::string& name) {
  std::vector<std::string> titles{"images"};
  for (const CriterionField& criterion : kCriterionFields)
    titles.push_back(fmt::format("{}, {}", criterion.name, criterion.meaning));
  titles.insert(titles.end(), {"images that suffice for the NC", "median likelihood surprise",
                               "median distance surprise"});
  const auto cells = [](const CoverageFigures& of) {
    const auto median = [](std::optional<double> value) {
      return value ? fmt::format("{:.2f}", *value) : "none";
    };
    std::vector<std::string> column{with_commas(of.images)};
    for (const CriterionField& criterion : kCriterionFields)
      column.push_back(percent(of.*criterion.share, 1));
    column.insert(column.end(),
                  {with_commas(std::ssize(of.covering_rows)), median(of.lsa), median(of.dsa)});
    return column;
  };
  return by_columns(titles, {{name, cells(coverage)}, {"real images", cells(coverage.real)}});
}

Table score_rows(const Scores& scores, const std::string& name) {
  const auto cells = [](const ScoreFigures& of) {
    std::vector<std::string> column{with_commas(of.images), with_commas(of.reference_images)};
    for (const std::optional<double> value : {std::optional(of.frechet),
                                              {of.kid},
                                              {of.precision},
                                              {of.recall},
                                              {of.density},
                                              {of.coverage},
                                              {of.vendi},
                                              {of.geometric_diversity},
                                              of.shannon,
                                              {of.ssim},
                                              {of.copies}})
      column.push_back(figure_text(value));
    return column;
  };
  return by_columns(
      {"images", "compared with", scores.fid ? "FID" : "Fréchet distance", "KID", "precision",
       "recall", "density", "coverage", "Vendi score", "geometric diversity", "Shannon entropy",
       "SSIM to the nearest training image", "near duplicates of training images"},
      {{name, cells(scores)},
       {"real images", scores.real ? cells(*scores.real) : std::vector<std::string>()}});
}

Named<VersionFigures> measured_versions(const RetrainResult& result) {
  Named<VersionFigures> all;
  if (result.before) all.emplace_back("before", *result.before);
  if (result.control) all.emplace_back("control", *result.control);
  if (result.after) all.emplace_back("after", *result.after);
  return all;
}

Table version_rows(const RetrainResult& result) {
  std::vector<std::string> titles{"accuracy on real images", "new mistakes on them",
                                  "mended mistakes",         "held-out findings right",
                                  "accuracy under FGSM",     "accuracy under PGD"};
  if (result.after && result.after->search)
    titles.insert(titles.end(), {"findings of a fresh search", "their kinds"});
  Named<std::vector<std::string>> columns;
  for (const auto& [name, version] : measured_versions(result)) {
    std::vector cells{share_text(version.clean),
                      with_commas(version.new_mistakes),
                      with_commas(version.mended_mistakes),
                      share_text(version.held_out),
                      share_text(version.fgsm),
                      share_text(version.pgd)};
    if (version.search)
      cells.insert(cells.end(),
                   {with_commas(version.search->findings), with_commas(version.search->kinds)});
    columns.emplace_back(name, cells);
  }
  return by_columns(titles, columns);
}

Table method_rows(const CompareResult& result) {
  Table rows{{"method", "findings", "ratio", "A12", "p", "kinds", "failing", "queries", "seconds",
              "KMNC", "precision", "Vendi"}};
  for (const MethodResult& method : result.methods) {
    const auto mean = [&](const char* figure) {
      return figure_text(mean_of(method, figure).value);
    };
    const auto effect = [&](std::optional<double> value) {
      return rows.size() == 1 ? "" : figure_text(value);
    };
    const Mean found = mean_of(method, "findings");
    rows.push_back(
        {method.name + (method.reliable ? "" : " (unreliable)"),
         mean("findings") +
             (found.high && found.value ? " ± " + figure_text(*found.high - *found.value) : ""),
         effect(method.effect.ratio), effect(method.effect.a12), effect(method.effect.p_value),
         mean("kinds"), mean("failing"), mean("queries"), mean("seconds"), mean("kmnc"),
         mean("precision"), mean("vendi")});
  }
  return rows;
}

std::vector<Section> select_sections(const SelectResult& result) {
  std::vector<Section> sections{ranking_section(result), weakness_section(result)};
  if (result.selector && result.findings && result.real)
    sections.push_back(selector_section(*result.selector, *result.findings, *result.real));
  return sections;
}

Section validation_section(const SelectorInfo& selector) {
  Table rows{{"sees, learns", "findings", "disputed real images"}};
  for (const SelectorTrial& trial : selector.validation)
    rows.push_back(
        {trial.features + ", " + trial.learns, share_text(trial.findings), share_text(trial.real)});
  return {"The forests that were tried", rows, "On validation images, which chose among them."};
}

}  // namespace faultline
