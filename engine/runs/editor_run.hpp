#pragma once

#include <optional>

#include "data/dataset.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"
#include "engine/runs/resume.hpp"
#include "gan/editor_training.hpp"

/// What `train` shares with the searches that train an editor.
namespace faultline {

/// The file's editor, if it has one. Throws when that was made for other data.
std::optional<gan::TrainedEditor> load_editor_for(const Path& path, const data::Dataset& dataset);
/// Likewise, but throws when it has none.
gan::TrainedEditor require_editor(const Path& path, const data::Dataset& dataset);

/// The journal of the editor that is to be kept in this generator file.
Path editor_journal(const Path& file);

/// One editor's training, which outlasts a kill.
struct EditorRun {
  /// The editor. `save` is given it unless resuming finds it finished in the file. Nothing is saved
  /// or returned after a stop, nor, with a warning, when it has collapsed or saturated.
  std::optional<gan::TrainedEditor> perform(
      const Path& file, const Resuming& resuming, Job& job,
      const std::function<void(const gan::TrainedEditor&)>& save);

  /// Likewise for a search, which keeps the editor in its output folder.
  std::optional<gan::TrainedEditor> perform_in(const OutputOptions& output, Job& job);

  data::ImageSet real;
  std::vector<std::string> class_names;
  gan::TargetModels targets;
  std::optional<gan::TrainedEditor> start;
  gan::EditorOptions options;
  /// The file is the whole result, so resuming refuses one that holds other work.
  bool fills_file = false;
  std::string trouble;  ///< Why `perform` gave nothing, as a clause.
};

}  // namespace faultline
