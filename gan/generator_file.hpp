#pragma once

#include <optional>

#include "gan/quality.hpp"

namespace faultline::gan {

/// All that `train` learns from a data set. The format is in docs/files.md.
struct GeneratorFile {
  data::ImageShape shape;
  std::vector<std::string> class_names;
  oracle::Referee referee;
  std::optional<Generator> generator;  ///< Absent when only the referee was trained.
  std::string discriminator;           ///< As ONNX.
  std::int64_t steps = 0;
  Quality quality;  ///< Without classes in a checkpoint.

  [[nodiscard]] int class_count() const { return static_cast<int>(class_names.size()); }
  /// Throws when there is none. `path` is for the message.
  [[nodiscard]] const Generator& require_generator(const Path& path) const;
  [[nodiscard]] std::vector<std::string> warnings() const;
};

void save_generator_file(const GeneratorFile& file, const Path& path);
GeneratorFile load_generator_file(const Path& path);

}  // namespace faultline::gan
