#include "engine/report/field_views.hpp"

#include <fmt/format.h>

#include "core/format.hpp"
#include "data/class_names.hpp"
#include "data/imagenet.hpp"
#include "engine/report/charts.hpp"
#include "engine/report/tables.hpp"

namespace faultline {
namespace {

constexpr std::size_t kShownGroups = 6;
constexpr std::size_t kShownInGroup = 6;

Table test_rows(const CameraTest& test, const RunResult& run) {
  Table rows{{"", "field", "generated"}};
  for (std::size_t model = 0; model < std::min({run.models.size(), test.confidence.size(),
                                                test.generated_confidence.size()});
       ++model)
    rows.push_back({"confidence of " + run.models[model].name, percent(test.confidence[model], 0),
                    percent(test.generated_confidence[model], 0)});
  if (run.models.size() > 1)
    rows.push_back(
        {"disagreement", percent(test.disagreement, 0), percent(test.generated_disagreement, 0)});
  return rows;
}

View group_view(const DisputeGroup& group, const data::Findings& disputed) {
  const std::vector<std::string> names = data::readable_names(disputed.class_names);
  View view{
      {"title",
       fmt::format("{} on which {} says {}", counted(std::ssize(group.rows), "picture"),
                   disputed.model_names.at(group.model), data::answer_name(names, group.answer))}};
  for (const std::int64_t row :
       std::span(group.rows).first(std::min(kShownInGroup, group.rows.size()))) {
    const data::Finding& picture = disputed.records.at(row);
    View& image =
        view["images"].emplace_back(image_view(disputed.images[row], picture.origin.source));
    for (std::size_t model = 0; model < picture.predictions.size(); ++model)
      image["answers"].push_back({{"letter", letter_of(model)},
                                  {"colour", colour_of(model)},
                                  {"name", data::answer_name(names, picture.predictions[model])}});
  }
  return view;
}

}  // namespace

View field_view(const RunResult& run, const FieldImages& images) {
  if (!run.field) return nullptr;
  View view{{"grid", nullptr}, {"test", nullptr}, {"groups", View::array()}, {"others", 0}};
  if (images.grid.count() > 0)
    view["grid"] = image_view(images.grid, "Labelled, generated and field pictures in turn");
  if (run.field->test) view["test"] = test_rows(*run.field->test, run);
  std::size_t others = images.disputed.records.size();
  for (const DisputeGroup& group : run.field->disagreement.value_or(Disagreement()).groups) {
    if (view["groups"].size() == kShownGroups) break;
    view["groups"].push_back(group_view(group, images.disputed));
    others -= group.rows.size();
  }
  view["others"] = others;
  return view;
}

}  // namespace faultline
