#include "data/edit_ranges.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/error.hpp"
#include "core/text.hpp"

namespace faultline::data {
namespace {

/// Past these, an edit has no meaning or no bound on its cost.
float greatest_limit(const EditRange& side) {
  if (!side.own.empty()) return 100;
  switch (side.edit) {
    case Edit::rotate: return 180;
    case Edit::exposure: return 8;
    case Edit::blur: return 32;
    case Edit::zoom:
    case Edit::contrast: return side.limit > 0 ? 400 : 99;
    case Edit::saturation: return side.limit > 0 ? 400 : 100;
    default: return 99;
  }
}

InputError unknown_edit(const std::string& word) {
  std::vector<std::string_view> names(kEditCount);
  for (std::size_t edit = 0; edit < kEditCount; ++edit)
    names[edit] = names_of(static_cast<Edit>(edit)).name;
  return {"--edits", "there is no edit " + quote(word),
          fmt::format("Give all, none, or some of: {}, learned.", fmt::join(names, ", "))};
}

}  // namespace

std::string EditRange::words() const {
  if (!own.empty()) return "changed by " + own;
  return std::string(limit < 0 ? names_of(edit).less : names_of(edit).more);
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
  using enum Edit;
  const auto side = static_cast<float>(std::min(shape.height, shape.width));
  const bool is_grey = shape.channels == 1;
  const float fewest_pixels = std::max(side / 4, std::min(0.6F * side, 48.0F));
  EditRanges ranges{{rotate, 28},
                    {rotate, -28},
                    {zoom, 22},
                    {zoom, -18},
                    {shift_x, 11},
                    {shift_x, -11},
                    {shift_y, 11},
                    {shift_y, -11},
                    {shear, 30},
                    {shear, -30},
                    {exposure, 0.9F},
                    {exposure, -0.9F},
                    {contrast, 100},
                    {contrast, -50},
                    {saturation, 85},
                    {saturation, -100},
                    {warmth, 22},
                    {warmth, -22},
                    {haze, 40},
                    {blur, std::max(1.3F, std::round(0.14F * side) / 10)},
                    {noise, is_grey ? 16.0F : 7.0F},
                    {cover, 30},
                    {jpeg, 80},
                    {low_resolution, std::round(100 * (1 - fewest_pixels / side))}};
  std::erase_if(ranges, [&](const EditRange& range) {
    return is_grey && (range.edit == saturation || range.edit == warmth);
  });
  for (const OwnEdit& edit : own_edits()) ranges.push_back({.limit = 100, .own = edit.name});
  return ranges;
}

bool is_possible(const Edits& edits) {
  for (std::size_t number = 0; number < kEditCount; ++number) {
    const EditRange done{static_cast<Edit>(number), edits.strengths.at(number)};
    if (std::isnan(done.limit) || std::abs(done.limit) > greatest_limit(done) ||
        done.words().empty())
      return false;
  }
  return true;
}

EditRanges sides_named(std::string_view word) {
  EditRanges sides;
  for (std::size_t number = 0; number < kEditCount; ++number) {
    const auto edit = static_cast<Edit>(number);
    const std::string name(names_of(edit).name);
    for (const EditRange& side : {EditRange{edit, 1}, EditRange{edit, -1}}) {
      if (!side.words().empty() && is_one_of(lower(word), {name, name + side.side()}))
        sides.push_back(side);
    }
  }
  for (const OwnEdit& edit : own_edits()) {
    if (is_one_of(lower(word), {edit.name, edit.name + "+"}))
      sides.push_back({.limit = 1, .own = edit.name});
  }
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
        if (*limit < 0 || *limit > greatest_limit(side))
          throw InputError("--edits", quote(item) + " gives no limit that it can have",
                           fmt::format("Give a number from 0 to {}, without its unit ({}).",
                                       greatest_limit(side), side.unit()));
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
