#include "engine/options/option.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/text.hpp"

namespace faultline {

namespace {

template <class Number>
  requires std::is_arithmetic_v<Number>
std::vector<double> numbers_in(const Number& number) {
  return {static_cast<double>(number)};
}

std::vector<double> numbers_in(const Amount& amount) { return {amount.value}; }

std::vector<double> numbers_in(const Path& /*text*/) { return {}; }

template <class Item>
std::vector<double> numbers_in(const std::optional<Item>& item) {
  return item ? numbers_in(*item) : std::vector<double>();
}

template <class Item>
std::vector<double> numbers_in(const std::vector<Item>& items) {
  std::vector<double> numbers;
  for (const Item& item : items) std::ranges::copy(numbers_in(item), std::back_inserter(numbers));
  return numbers;
}

template <class... Types>
bool holds_any(const Option::Field& field) {
  return (std::holds_alternative<Types*>(field) || ...);
}

}  // namespace

bool Option::repeats() const {
  return holds_any<std::vector<std::string>, std::vector<Path>>(field);
}

std::string Option::text() const {
  return std::visit(
      []<class Type>(const Type* held) -> std::string {
        if constexpr (std::is_same_v<Type, bool>) {
          return *held ? "true" : "";
        } else if constexpr (std::is_convertible_v<Type, std::string>) {
          return *held;
        } else if constexpr (std::is_same_v<Type, std::vector<std::string>>) {
          return fmt::format("{}", fmt::join(*held, ","));
        } else if constexpr (std::is_same_v<Type, std::optional<Amount>>) {
          return *held ? fmt::format("{}{}", (*held)->value, (*held)->is_percent ? "%" : "") : "";
        } else {
          return fmt::format("{}", fmt::join(numbers_in(*held), ","));
        }
      },
      field);
}

std::vector<Path> Option::input_paths() const {
  if (is_one_of(name, {"output", "mend"})) return {};
  if (const auto* const* paths = std::get_if<std::vector<Path>*>(&field)) return **paths;
  // These take a word or a path.
  if (holds_any<Path>(field) || is_one_of(name, {"backbone", "camera-backbone", "seeds"}))
    return {text()};
  std::vector<Path> paths;
  if (value != "NAME=PATH") return paths;
  for (const std::string& named : *std::get<std::vector<std::string>*>(field))
    paths.emplace_back(named.substr(named.find('=') + 1));
  return paths;
}

std::string Option::expected() const {
  if (!choices.empty()) return fmt::format("one of: {}", fmt::join(choices, ", "));
  if (holds_any<bool>(field)) return "true or false";
  if (is_duration()) return "a duration such as 90s, 5m or 1h30m";
  if (holds_any<std::optional<Amount>>(field)) return "a whole number, or a share such as 5%";
  if (holds_any<std::vector<int>, std::vector<double>>(field))
    return "numbers in the form " + value;
  const bool is_whole = !holds_any<double, std::optional<double>>(field);
  return fmt::format("a {}number from {} to {}", is_whole ? "whole " : "", range.least, range.most);
}

bool Option::is_valid() const {
  if (const auto* const* texts = std::get_if<std::vector<std::string>*>(&field))
    return choices.empty() || std::ranges::all_of(**texts, [&](const std::string& one) {
             return std::ranges::count(choices, one) > 0;
           });
  if (!choices.empty())
    return (is_optional && text().empty()) || std::ranges::count(choices, text()) > 0;
  if (const auto* const* amount = std::get_if<std::optional<Amount>*>(&field)) {
    const auto [number, is_percent] = (*amount)->value_or(Amount{1});
    return number > 0 &&
           (is_percent ? number <= 100'000 : number == std::floor(number) && number <= range.most);
  }
  return std::ranges::all_of(
      std::visit([](const auto* held) { return numbers_in(*held); }, field), [&](double number) {
        return number >= range.least && number <= range.most && (number > 0 || !is_duration());
      });
}

InputError invalid_value(const std::string& name, const std::string& text,
                         const std::string& expected, const std::string& place) {
  return {place.empty() ? "--" + name : place,
          fmt::format("{} is not a valid value for {}", quote(text), name),
          fmt::format("Give {}.", expected)};
}

Options joined(const std::vector<Options>& lists) {
  Options all;
  for (const Options& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

Options grouped(const std::string& group, Options options) {
  for (Option& option : options) option.group = group;
  return options;
}

Options without(Options options, std::initializer_list<std::string_view> names) {
  std::erase_if(options, [&](const Option& option) { return is_one_of(option.name, names); });
  return options;
}

}  // namespace faultline
