#include "search/weaknesses/waivers.hpp"

#include <fmt/format.h>

#include <set>

#include "core/error.hpp"
#include "core/text.hpp"
#include "data/class_names.hpp"
#include "data/formats/csv.hpp"

namespace faultline::search {
namespace {

/// An edit explains a mistake that it causes at least so often.
constexpr int kFewestExplaining = 10;
constexpr int kTimesTheReference = 3;

/// Even without an edit, and whatever the columns say.
bool covers_everything(const Waivers& waivers, const data::Dataset& dataset) {
  const data::ImageSet& real = dataset.measuring();
  std::set<std::vector<int>> seen;
  for (std::size_t row = 0; row < real.labels.size(); ++row) {
    std::vector kind{real.labels[row]};
    for (const std::vector<int>& column : real.columns) kind.push_back(column[row]);
    if (!seen.insert(kind).second) continue;
    for (int answer = 0; answer < dataset.class_count(); ++answer) {
      if (answer != kind[0] && waivers.covering(real, row, {}, answer) == nullptr) return false;
    }
  }
  return true;
}

ColumnCondition column_condition(const std::string& text, const std::vector<data::Column>& columns,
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
                                     {label, data::kAnyClass},
                                     {data::kAnyClass, answer},
                                     {data::kAnyClass, data::kAnyClass}}) {
    if (names.contains(confusion)) return confusion;
  }
  return {};
}

const std::string* Waivers::covering(const data::ImageSet& real, std::size_t row,
                                     const data::Edits& edits, int answer) const {
  const int label = real.labels[row];
  if (const auto confusion = covering(label, answer)) return &names.at(*confusion);
  const auto is_done = [&](const data::EditRanges& sides) {
    return sides.empty() ? !edits.learned.is_empty()
                         : std::ranges::any_of(sides, [&](const data::EditRange& side) {
                             return side.share_in(edits) > 0;
                           });
  };
  const auto holds = [&](const ColumnCondition& condition) {
    return real.columns[condition.column][row] == condition.value;
  };
  for (const Conditional& waiver : conditional) {
    const auto [its_label, its_answer] = waiver.confusion;
    if ((its_label == data::kAnyClass || its_label == label) &&
        (its_answer == data::kAnyClass || its_answer == answer) &&
        std::ranges::all_of(waiver.edits, is_done) && std::ranges::all_of(waiver.columns, holds))
      return &waiver.name;
  }
  return nullptr;
}

void Waivers::add(const Row& row, const std::vector<std::string>& class_names,
                  const std::vector<data::Column>& columns, const std::string& place) {
  const auto name_of = [&](int label) {
    return label == data::kAnyClass ? "*" : class_names[label];
  };
  const int label = data::class_or_any(row[0], class_names, place);
  const int answer = data::class_or_any(row[1], class_names, place);
  Conditional waiver{.confusion = {label, answer},
                     .name = name_of(label) + " as " + name_of(answer)};
  add_conditions(row[2], columns, place, waiver);
  if (waiver.edits.empty() && waiver.columns.empty()) {
    names[waiver.confusion] = waiver.name;
  } else {
    waiver.name += " when " + row[2];
    conditional.push_back(std::move(waiver));
  }
  rows.push_back(row);
}

Waivers read_waivers(std::unique_ptr<data::Stream> stream, const data::Dataset& dataset) {
  const std::string file = stream->name();
  Waivers waivers;
  for (const auto& [cells, place] :
       data::read_columns(std::move(stream), {"label", "answer"}, {"conditions"}))
    waivers.add({cells[0], cells[1], cells[2]}, dataset.class_names, dataset.columns, place);
  if (covers_everything(waivers, dataset))
    throw InputError(file, "it waives every mistake, so any model would pass",
                     "List only the confusions that you accept.");
  return waivers;
}

WaivedMistakes::WaivedMistakes(const Waivers& waivers, const data::ImageSet& real)
    : waivers_(waivers), real_(real) {
  for (const Waivers::Conditional& waiver : waivers.conditional) counts[waiver.name] = 0;
}

bool WaivedMistakes::is_waived(const Trial& trial, int answer) {
  if (waivers_.rows.empty()) return false;
  const std::string* name = waivers_.covering(real_, trial.row, trial.edits, answer);
  Causes& causes = causes_[{real_.labels[trial.row], answer}];
  if (trial.edits.learned.is_empty()) {
    if (answer == trial.answers[0]) {
      causes.of_reference += name != nullptr ? 1 : 0;
    } else if (name != nullptr) {
      ++causes.waived;
      causes.example = trial.edits;
    } else {
      ++causes.unwaived;
    }
  } else if (name == nullptr &&
             causes.waived >= std::max({kFewestExplaining, causes.unwaived,
                                        kTimesTheReference * causes.of_reference})) {
    name = waivers_.covering(real_, trial.row, causes.example, answer);
  }
  if (name != nullptr) ++counts[*name];
  return name != nullptr;
}

}  // namespace faultline::search
