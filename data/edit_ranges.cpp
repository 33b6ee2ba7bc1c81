#include "data/edit_ranges.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <optional>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline::data {
namespace {

float max_limit(const EditRange& side) {
  return side.own.empty() ? definition_of(side.edit).side_of(side.limit).max_limit : 100;
}

/// Every side that an edit has, with a limit of 1 or -1, in the order of `Edit`. Own edits follow.
EditRanges all_sides() {
  EditRanges sides;
  for (std::size_t number = 0; number < kEditCount; ++number) {
    const auto edit = static_cast<Edit>(number);
    sides.push_back({edit, 1});
    if (!definition_of(edit).minus.words.empty()) sides.push_back({edit, -1});
  }
  for (const OwnEdit& edit : own_edits()) sides.push_back({.limit = 1, .own = edit.name});
  return sides;
}

float usual_limit(const EditRange& side, ImageShape shape) {
  if (!side.own.empty()) return 100;
  const EditDefinition& row = definition_of(side.edit);
  const float limit = row.side_of(side.limit).usual_limit;
  return row.adapt_limit != nullptr ? row.adapt_limit(limit, shape) : limit;
}

InputError unknown_edit(const std::string& word) {
  std::vector<std::string_view> names(kEditCount);
  std::ranges::transform(edit_table(), names.begin(), &EditDefinition::name);
  return {"--edits", "there is no edit " + quote(word),
          fmt::format("Give all, none, or some of: {}, learned.", fmt::join(names, ", "))};
}

}  // namespace

std::string EditRange::words() const {
  if (!own.empty()) return "changed by " + own;
  return std::string(definition_of(edit).side_of(limit).words);
}

float EditRange::share_in(const Edits& edits) const {
  if (own.empty()) return std::max(0.0F, edits[edit] / limit);
  return edits.own.contains(own) ? edits.own.at(own) / limit : 0;
}

void EditRange::set_share(float share, Edits& edits) const {
  if (own.empty()) {
    edits[edit] = share * limit;
  } else if (share > 0) {
    edits.own[own] = share * limit;
  }
}

EditRanges usual_ranges(ImageShape shape) {
  EditRanges ranges = all_sides();
  for (EditRange& range : ranges) range.limit *= usual_limit(range, shape);
  std::erase_if(ranges, [](const EditRange& range) { return range.limit == 0; });
  return ranges;
}

bool is_possible(const Edits& edits) {
  return std::ranges::all_of(edit_table(), [&](const EditDefinition& row) {
    const EditDefinition::Side& side = row.side_of(edits[row.edit]);
    return !side.words.empty() && std::abs(edits[row.edit]) <= side.max_limit;
  });
}

EditRanges sides_named(std::string_view word) {
  EditRanges sides = all_sides();
  std::erase_if(sides, [&](const EditRange& side) {
    return !is_one_of(lower(word), {side.name(), side.name() + side.side()});
  });
  return sides;
}

bool allows_learned_edits(const std::string& list) {
  const std::vector<std::string> items = split(lower(list), ",");
  return std::ranges::count(items, kLearnedEdit) > 0 || items == std::vector<std::string>{"all"};
}

EditRanges chosen_ranges(const EditRanges& usual, const std::string& list) {
  EditRanges chosen = usual;
  for (EditRange& range : chosen) range.limit = 0;
  for (const std::string& item : split(list, ",")) {
    if (lower(item) == "all") chosen = usual;
    if (is_one_of(lower(item), {"all", "none", kLearnedEdit, "learned=0"})) continue;
    const std::size_t equals = item.find('=');
    const std::string word(trim(item.substr(0, equals)));
    if (sides_named(word).empty()) throw unknown_edit(word);
    for (const EditRange& side : sides_named(word)) {
      std::optional<double> limit;
      if (equals != std::string::npos) {
        limit = parse_number(trim(item.substr(equals + 1))).value_or(-1);
        if (*limit < 0 || *limit > max_limit(side))
          throw InputError("--edits", quote(item) + " gives no limit that it can have",
                           fmt::format("Give a number from 0 to {}, without its unit ({}).",
                                       max_limit(side), side.unit()));
      }
      for (std::size_t i = 0; i < usual.size(); ++i) {
        if (usual[i].name() == side.name() &&
            std::signbit(usual[i].limit) == std::signbit(side.limit))
          chosen[i].limit = limit ? static_cast<float>(*limit) * side.limit : usual[i].limit;
      }
    }
  }
  std::erase_if(chosen, [](const EditRange& range) { return range.limit == 0; });
  if (chosen.empty() && lower(trim(list)) != "none" && !allows_learned_edits(list))
    throw InputError("--edits", "it leaves no edit that suits these images",
                     "To start from every edit, begin with all, as in all,rotate=0. For no edits, "
                     "give none.");
  return chosen;
}

}  // namespace faultline::data
