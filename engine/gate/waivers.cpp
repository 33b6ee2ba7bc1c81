#include "engine/gate/waivers.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/formats/csv.hpp"
#include "engine/inputs/classes.hpp"
#include "engine/report/sentences.hpp"

namespace faultline {
namespace {

bool covers_everything(const Waivers& waivers, int classes) {
  for (int label = 0; label < classes; ++label) {
    if (waivers.covering(label, kAnyClass)) continue;
    for (int answer = 0; answer < classes; ++answer) {
      if (answer != label && !waivers.covering(label, answer)) return false;
    }
  }
  return true;
}

search::ColumnCondition column_condition(const std::string& text,
                                         const std::vector<data::Column>& columns,
                                         const std::string& place) {
  const std::size_t equals = text.find('=');
  const auto column = std::ranges::find(columns, lower(trim(text.substr(0, equals))),
                                        [](const data::Column& one) { return lower(one.name); });
  if (column != columns.end()) {
    const auto value =
        std::ranges::find(column->values, trim(std::string_view(text).substr(equals + 1)));
    if (value != column->values.end())
      return {static_cast<int>(column - columns.begin()),
              static_cast<int>(value - column->values.begin())};
  }
  throw InputError(place, "the data has no images with " + quote(text),
                   "Give a heading of its table and one of the values, such as camera=B.");
}

void add_conditions(const std::string& text, const std::vector<data::Column>& columns,
                    const std::string& place, Waivers::Conditional& waiver) {
  for (const std::string& part : split(text, "&,;")) {
    if (part.find('=') != std::string::npos) {
      waiver.columns.push_back(column_condition(part, columns, place));
      continue;
    }
    for (const std::string& word : split(part, " ")) {
      if (waiver.edits.emplace_back(data::sides_named(word)).empty() &&
          lower(word) != data::kLearnedEdit)
        throw InputError(place, "there is no edit " + quote(word),
                         "Give conditions such as: rotate- & haze & camera=B.");
    }
  }
}

}  // namespace

std::optional<Waivers::Confusion> Waivers::covering(int label, int answer) const {
  for (const Confusion& confusion : {Confusion(label, answer),
                                     {label, kAnyClass},
                                     {kAnyClass, answer},
                                     {kAnyClass, kAnyClass}}) {
    if (names.contains(confusion)) return confusion;
  }
  return {};
}

const std::string* Waivers::covering(const data::ImageSet& real, std::size_t row,
                                     const data::Edits& edits, int answer) const {
  const int label = real.labels[row];
  if (const auto confusion = covering(label, answer)) return &names.at(*confusion);
  const auto is_done = [&](const data::EditRanges& sides) {
    // A learned edit may imitate any named one, and so bring a waived mistake back.
    return !edits.learned.is_empty() ||
           std::ranges::any_of(
               sides, [&](const data::EditRange& side) { return side.share_in(edits) > 0; });
  };
  const auto holds = [&](const search::ColumnCondition& condition) {
    return real.columns[condition.column][row] == condition.value;
  };
  for (const Conditional& waiver : conditional) {
    const auto [its_label, its_answer] = waiver.confusion;
    if ((its_label == kAnyClass || its_label == label) &&
        (its_answer == kAnyClass || its_answer == answer) &&
        std::ranges::all_of(waiver.edits, is_done) && std::ranges::all_of(waiver.columns, holds))
      return &waiver.name;
  }
  return nullptr;
}

Waivers read_waivers(std::unique_ptr<data::Stream> stream,
                     const std::vector<std::string>& class_names,
                     const std::vector<data::Column>& columns) {
  const std::string file = stream->name();
  const auto name_of = [&](int label) { return label == kAnyClass ? "*" : class_names[label]; };
  Waivers waivers;
  for (const auto& [cells, place] :
       data::read_columns(std::move(stream), {"label", "answer"}, {"conditions"})) {
    const int label = class_or_any(cells[0], class_names, place);
    const int answer = class_or_any(cells[1], class_names, place);
    Waivers::Conditional waiver{.confusion = {label, answer},
                                .name = name_of(label) + " as " + name_of(answer)};
    add_conditions(cells[2], columns, place, waiver);
    if (waiver.edits.empty() && waiver.columns.empty()) {
      waivers.names[waiver.confusion] = waiver.name;
    } else {
      waiver.name += " when " + cells[2];
      waivers.conditional.push_back(std::move(waiver));
    }
  }
  if (covers_everything(waivers, static_cast<int>(class_names.size())))
    throw InputError(file, "it waives every mistake, so any model would pass",
                     "List only the confusions that you accept.");
  return waivers;
}

}  // namespace faultline
