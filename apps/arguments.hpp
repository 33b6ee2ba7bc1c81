#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/format.hpp"
#include "engine/options/option.hpp"

namespace faultline::apps {

using Words = std::vector<std::string>;

/// A command line, and what a preset adds to it, as texts.
class Arguments {
 public:
  struct Value {
    Words texts;
    std::string place;  ///< For messages.
  };

  /// Throws at a word that is none of the `options`. `command` is for the message.
  Arguments(const std::string& command, const Options& options, const Words& words);

  /// Sets the fields of the options that have a value here. Throws when one is not valid.
  void store(const Options& options) const;

  /// An options struct with those fields set.
  template <class Struct>
  Struct as(Options (*table)(Struct&)) const {
    Struct options;
    store(table(options));
    return options;
  }

  std::vector<Path> operands;
  std::map<std::string, Value> values;  ///< By the option's long name.
};

/// The options as the help lists them, with the values that their fields hold as the defaults.
std::string describe(const std::string& heading, const Options& options);

}  // namespace faultline::apps
