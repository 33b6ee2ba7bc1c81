#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "gan/camera.hpp"
#include "gan/editor.hpp"
#include "gan/quality.hpp"

namespace faultline::gan {

enum class Goal : std::uint8_t {
  faults,        ///< One model is wrong.
  disagreement,  ///< One of two is wrong and the other right.
  border         ///< One model is undecided.
};
inline constexpr std::array<std::string_view, 3> kGoalNames{"faults", "disagreement", "border"};

/// A generator that was tuned for some models, and how that went.
struct Tuning {
  Generator generator;
  Goal goal = Goal::faults;
  std::vector<std::string> target_names;
  std::string fingerprint;  ///< Of the targets, once the tuning has ended.
  std::int64_t steps = 0;   ///< When the generator that was kept was reached.
  int back_offs = 0;
  std::vector<std::string> curve_names;
  Matrix curves;    ///< A row per check: the step, the health, and each loss since the last check.
  Quality quality;  ///< Without classes in a checkpoint.
  std::string recipe;  ///< A hash of all that it was made from; it may be empty.
};

/// How a training went, with a row for each check. No file stores it.
struct History {
  Matrix figures = Matrix(0, 3);  ///< The step, the share of labels kept, and the Fréchet distance.
  Matrix samples;                 ///< Planar pixels of the same few latent vectors at each check.
};

/// All that `train` learns from a data set. The format is in docs/files.md.
struct GeneratorFile {
  data::ImageShape shape;
  std::vector<std::string> class_names;
  oracle::CnnReferee referee;
  std::optional<Generator> generator;  ///< The plain one. Absent when only the referee was trained.
  std::string discriminator;           ///< As ONNX.
  std::int64_t steps = 0;
  Quality quality;  ///< Without classes in a checkpoint.
  std::optional<Tuning> tuning;
  std::string recipe;  ///< As a tuning's.
  std::optional<TrainedEditor> editor;
  History history;

  [[nodiscard]] int class_count() const { return static_cast<int>(class_names.size()); }
  /// Throws when there is none. `path` is for the message.
  [[nodiscard]] const Generator& plain_generator(const Path& path) const;
  /// The one to generate with: the tuned generator, or else the plain one.
  [[nodiscard]] const Generator& require_generator(const Path& path) const {
    return tuning ? tuning->generator : plain_generator(path);
  }
  [[nodiscard]] const Quality& active_quality() const { return tuning ? tuning->quality : quality; }
  /// Without `generates`, only those on the referee.
  [[nodiscard]] std::vector<std::string> warnings(bool generates = true) const;
};

void save_generator_file(const GeneratorFile& file, const Path& path);
GeneratorFile load_generator_file(const Path& path);

/// A generator file that holds nothing else.
void save_editor_file(const TrainedEditor& editor, const Path& path);
/// The editor of any generator file, if it has one.
std::optional<TrainedEditor> load_editor(const Path& path);
/// A camera has a generator file to itself.
void save_camera_file(const TrainedCamera& camera, const Path& path);
/// Nothing where the path is not of such a file.
std::optional<TrainedCamera> load_camera(const Path& path);

bool is_generator_file(const Path& path);
bool holds_only_editor(const Path& path);

}  // namespace faultline::gan
