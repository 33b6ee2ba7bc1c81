#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/files.hpp"

namespace faultline::apps {

struct Option {
  std::string name;   ///< Such as "seed", or "output,o" for one with a letter too.
  std::string value;  ///< What the help calls its value; empty for a switch.
  std::string help;
  bool repeats = false;

  [[nodiscard]] std::string long_name() const { return name.substr(0, name.find(',')); }
};
using Options = std::vector<Option>;

Options joined(const std::vector<Options>& groups);
Options without(Options options, std::initializer_list<std::string_view> names);
std::string describe(const Options& options);

/// A command's options and operands. Each getter throws when the value is not of its kind.
class Arguments {
 public:
  Arguments(std::string command, const Options& options, const std::vector<std::string>& words);

  /// Sets an option that has no value yet. `place` names its source in messages.
  void set_default(const std::string& name, const std::string& value, const std::string& place);

  /// For a command that drives another.
  void set(const std::string& name, const std::string& value) {
    values_[name] = {value, "--" + name};
  }
  void erase(const std::string& name) { values_.erase(name); }

  [[nodiscard]] const std::vector<std::string>& operands() const { return operands_; }
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  /// Whether the command has such an option.
  [[nodiscard]] bool knows(const std::string& name) const {
    return std::ranges::count(options_, name, &Option::long_name) > 0;
  }
  [[nodiscard]] bool flag(const std::string& name) const;
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  /// Every value of an option that repeats.
  [[nodiscard]] std::vector<std::string> texts(const std::string& name) const;
  /// Throws when the option is absent.
  [[nodiscard]] Path path(const std::string& name) const;
  /// The first choice is the default.
  [[nodiscard]] std::string choice(const std::string& name,
                                   const std::vector<std::string>& choices) const;
  /// Likewise, as the value of an enumeration whose `names` are in its order.
  template <class Choice>
  [[nodiscard]] Choice chosen(const std::string& name,
                              std::span<const std::string_view> names) const {
    return static_cast<Choice>(
        std::ranges::find(names, choice(name, {names.begin(), names.end()})) - names.begin());
  }
  [[nodiscard]] std::optional<double> number(const std::string& name, double least,
                                             double most) const;
  [[nodiscard]] std::optional<std::int64_t> count(const std::string& name, std::int64_t least = 1,
                                                  std::int64_t most = std::int64_t{1} << 53) const;
  [[nodiscard]] int size(const std::string& name, int fallback, int least, int most) const {
    return static_cast<int>(count(name, least, most).value_or(fallback));
  }
  /// A duration such as "90s", "5m" or "1h30m". A bare number is seconds.
  [[nodiscard]] std::optional<double> seconds(const std::string& name) const;

  /// Throws, saying what the option's value should have been.
  [[noreturn]] void reject(const std::string& name, const std::string& expected) const;

 private:
  struct Value {
    std::string text;
    std::string place;
    std::vector<std::string> later_texts;
  };
  std::string command_;
  Options options_;
  std::vector<std::string> operands_;
  std::map<std::string, Value> values_;
};

}  // namespace faultline::apps
