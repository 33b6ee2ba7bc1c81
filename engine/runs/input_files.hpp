#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/path.hpp"
#include "engine/options/option.hpp"

namespace faultline {

/// A file or folder that a command reads.
struct InputPath {
  Path path;
  std::string given_as;  ///< Such as "--data" or "a model".
  Path named_by;         ///< The given card, model or run that leads to it. Empty if it is given.
};

/// All that one command reads: the paths that it is given, and the files that those name or hold.
class InputFiles {
 public:
  /// Those of the options' `table`, and the operands, which are in no table.
  template <class Struct>
  InputFiles(const Struct& options, Options (*table)(Struct&)) {
    Struct copy = options;
    for (const Option& option : table(copy)) add(option.input_paths(), "--" + option.name);
    if constexpr (requires { options.search; }) add(options.search.models, "a model");
    if constexpr (requires { options.models; }) add(options.models, "a model");
    if constexpr (requires { options.model; }) add({options.model}, "a model");
    if constexpr (requires { options.run; }) add({options.run}, "the run");
    if constexpr (std::is_same_v<Struct, SampleOptions>) add({options.generator}, "the generator");
    if constexpr (std::is_same_v<Struct, CompareOptions>) {
      for (const ComparedMethod& method : options.methods)
        add({method.method.fuzzer.seeds.source}, "--seeds");
    }
  }

  [[nodiscard]] const std::vector<InputPath>& given() const { return given_; }
  /// The input that would read differently once a file is written at `path`, if there is one.
  [[nodiscard]] std::optional<InputPath> changed_by(const Path& path);

 private:
  void add(const std::vector<Path>& paths, const std::string& given_as);
  /// With the files that they name. That takes reading the models, so it waits until it is needed.
  const std::vector<InputPath>& all();

  std::vector<InputPath> given_;
  std::vector<InputPath> all_;
};

/// Also through links. False when either is absent.
bool is_same_file(const Path& first, const Path& second);

}  // namespace faultline
