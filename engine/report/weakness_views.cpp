#include "engine/report/weakness_views.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "engine/report/charts.hpp"
#include "engine/report/plot.hpp"
#include "engine/report/undecided_words.hpp"
#include "oracle/scores/intervals.hpp"

namespace faultline {
namespace {

constexpr std::size_t kShownRealLosses = 4;

std::string css_colour(int model) { return fmt::format("var(--{})", colour_of(model)); }

View curve_view(const Weakness& weakness, const Condition& condition) {
  if (!condition.curve || condition.curve->empty()) return nullptr;
  const std::string words = edit_words(condition);
  Plot plot{.title = "Accuracy in percent when " + words,
            .x_name = fmt::format("{} ({})", words, condition.unit.value_or("")),
            .least_top = 100,
            .width = 330,
            .height = 190};
  const auto add = [&](const std::string& name, const std::string& colour,
                       double StrengthStep::* accuracy) {
    Plot::Line& line = plot.lines.emplace_back(Plot::Line{name, colour});
    for (const StrengthStep& step : *condition.curve) {
      const int images = std::max(1, step.images);
      const auto [share, low, high] = oracle::share_interval(step.*accuracy * images, images);
      line.points.emplace_back(std::midpoint(step.low, step.high), 100 * share);
      line.band.emplace_back(100 * low, 100 * high);
    }
  };
  const std::optional<int> other = weakness.other_model;
  add(other ? letter_of(*other) : "unedited", other ? css_colour(*other) : "var(--soft)",
      &StrengthStep::other_accuracy);
  add(other ? letter_of(weakness.model) : "edited", css_colour(weakness.model),
      &StrengthStep::accuracy);
  return plot.view();
}

View weakness_view(const Weakness& weakness, const data::WeaknessImages& images,
                   const std::vector<std::string>& classes) {
  View view{{"text", weakness.text},
            {"related", related_sentence(weakness)},
            {"colour", colour_of(weakness.model)},
            {"letter", letter_of(weakness.model)},
            {"pairs", View::array()},
            {"curves", View::array()},
            {"maps", View::array()}};
  constexpr std::array kMapCaptions{"The mean change; grey is none", "Where it changes most"};
  for (std::size_t i = 0; i < std::min(kMapCaptions.size(), images.change_maps.count()); ++i)
    view["maps"].push_back(image_view(images.change_maps[i], kMapCaptions.at(i)));
  for (std::size_t i = 0; i < images.shown_rows.size(); ++i) {
    const int row = images.shown_rows[i];
    const std::string edits =
        is_learned(weakness) ? "The learned edit" : edits_text(images.edits[row]);
    View pair{{"label", classes[images.labels[row]]},
              {"answer", data::answer_name(classes, images.answers[row])},
              {"edits", is_learned(weakness) ? "" : edits}};
    if (i < images.shown_sources.count())
      pair["images"].push_back(image_view(images.shown_sources[i], "The real image"));
    pair["images"].push_back(image_view(images.shown[i], edits.empty() ? "A real image" : edits));
    view["pairs"].push_back(pair);
  }
  for (const Condition& condition : weakness.conditions) {
    if (View curve = curve_view(weakness, condition); !curve.is_null())
      view["curves"].push_back(std::move(curve));
  }
  return view;
}

View edit_tables(const RunResult& run, const WeaknessSearch& search) {
  std::map<int, View> tables;
  const std::vector<std::string> classes = names_in(run).classes;
  for (const auto& [model, label, drops, clear] : search.table) {
    View row{{"name", label ? classes.at(*label) : "all classes"}};
    for (std::size_t edit = 0; edit < drops.size(); ++edit) {
      const double depth = clear.at(edit) ? std::sqrt(std::abs(drops[edit])) : 0;
      row["cells"].push_back(
          {{"points", std::lround(-100 * drops[edit])},
           {"style", fmt::format("background:rgba({},{:.2f});color:{}",
                                 drops[edit] > 0 ? "179,32,42" : "26,127,55", depth,
                                 depth > 0.6 ? "#fff"
                                 : depth > 0 ? "inherit"
                                             : "var(--soft)")}});
    }
    tables[model]["rows"].push_back(row);
    tables[model]["model"] = run.models.at(model).name;
    tables[model]["other"] =
        run.models.size() > 1 ? run.models[0].name + "'s" : "its accuracy on the unedited images";
  }
  View list = View::array();
  for (const auto& [model, table] : tables) list.push_back(table);
  return list;
}

}  // namespace

View weaknesses_view(const RunResult& run, const std::vector<data::WeaknessImages>& images) {
  if (!run.weakness_search) return nullptr;
  const WeaknessSearch& search = *run.weakness_search;
  View view{{"list", View::array()},
            {"coverage", coverage_sentence(search)},
            {"tables", edit_tables(run, search)},
            {"hides_sources", false}};
  for (const Condition& edit : search.edits) view["edits"].push_back(edit_words(edit));
  view["undecided"] = first_undecided(run.undecided);
  view["tolerated"] = View::array();
  for (const Weakness& drop : run.tolerated) view["tolerated"].push_back(drop.text);
  const std::size_t count = run.weaknesses.size();
  for (std::size_t i = 0; i < count + std::min(run.real_losses.size(), kShownRealLosses); ++i) {
    const data::WeaknessImages& own = images.at(i);
    View& shown = view["list"].emplace_back(weakness_view(
        i < count ? run.weaknesses[i] : run.real_losses[i - count], own, names_in(run).classes));
    shown["title"] = i < count ? fmt::format("{}.", i + 1) : "Real images:";
    if (own.shown.count() == 0 || (own.shown_sources.count() == 0 && !own.edits[0].is_empty()))
      view["hides_sources"] = true;
  }
  return view;
}

}  // namespace faultline
