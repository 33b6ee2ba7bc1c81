#include "data/sources/split_column.hpp"

#include <fmt/ranges.h>

#include "core/text.hpp"

namespace faultline::data {
namespace {

constexpr std::array kNumberedSplits{Split::train, Split::validation, Split::test};
constexpr std::size_t kValuesShown = 5;

}  // namespace

SplitColumn::SplitColumn(const CsvRow& header, Split otherwise) : otherwise_(otherwise) {
  for (std::size_t column = 0; column < header.size() && !position_; ++column) {
    const std::vector<std::string> words = words_of(header[column]);
    if (words.empty()) continue;
    if (words[0] == "is") marked_ = split_in_name(header[column]);
    if (marked_ != Split::whole || words.back() == "split" ||
        (words.size() == 1 && is_one_of(words[0], {"subset", "set", "usage", "partition"}))) {
      position_ = column;
      heading_ = header[column];
    }
  }
}

std::string SplitColumn::count(const CsvRow& row) {
  std::string value = position_ ? lower(row[*position_]) : "";
  // Such as "PublicTest", whose words part at the capitals.
  if (const Split split = position_ ? split_in_name(row[*position_]) : Split::whole;
      split != Split::whole)
    value = name_of(split);
  if (const auto number = parse_whole(value)) value = std::to_string(*number);
  ++counts_[value];
  return value;
}

std::optional<Split> SplitColumn::split_of(const std::string& value,
                                           bool numbers_are_splits) const {
  if (marked_ != Split::whole) {
    if (is_one_of(value, {"true", "yes", "1"})) return marked_;
    if (is_one_of(value, {"false", "no", "0"}))
      return marked_ == Split::train ? Split::test : Split::train;
  }
  if (const auto number = parse_whole(value); number && numbers_are_splits)
    return kNumberedSplits.at(*number);
  return is_one_of(value, {"holdout", "heldout", "eval", "evaluation", "publictest", "privatetest"})
             ? Split::test
             : split_named(value);
}

std::map<std::string, Split> SplitColumn::splits(std::vector<std::string>& notes) const {
  if (!position_) return {{"", otherwise_}};
  // Other numbers are folds.
  const bool numbers_are_splits =
      counts_.contains("0") && std::ranges::all_of(counts_, [](const auto& entry) {
        const int number = parse_whole(entry.first).value_or(0);
        return number >= 0 && number < std::ssize(kNumberedSplits);
      });
  std::map<std::string, Split> known;
  std::vector<std::string> meanings;
  std::vector<std::string> unknown;
  std::int64_t unplaced = 0;
  for (const auto& [value, count] : counts_) {
    if (const auto split = split_of(value, numbers_are_splits)) {
      known[value] = *split;
      if (value != name_of(*split)) meanings.push_back(value + " as " + name_of(*split));
    } else {
      unplaced += count;
      if (unknown.size() < kValuesShown) unknown.push_back(quote(value));
    }
  }
  if (!meanings.empty())
    notes.push_back(
        fmt::format("The column {} was read with {}.", quote(heading_), fmt::join(meanings, ", ")));
  if (unplaced == 0) return known;
  notes.push_back(
      fmt::format("In {} rows, the column {} is none of train, val and test, but {}. {}.",
                  with_commas(unplaced), quote(heading_), fmt::join(unknown, ", "),
                  known.empty() ? "All rows are one split" : "They were left out"));
  if (!known.empty()) return known;
  for (const auto& [value, count] : counts_) known[value] = otherwise_;
  return known;
}

}  // namespace faultline::data
