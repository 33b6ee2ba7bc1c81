#pragma once

#include "apps/cli/arguments.hpp"
#include "apps/cli/console.hpp"
#include "data/review.hpp"
#include "oracle/models/model.hpp"

namespace faultline::apps {

/// The files of a run. docs/files.md describes them.
struct RunFolder {
  Path path;

  /// For notes, which are stored, and so hold no path.
  [[nodiscard]] std::string name() const { return data::last_name(path); }
  [[nodiscard]] Path findings() const { return path / "findings.h5"; }
  [[nodiscard]] Path unvetted() const { return path / "unvetted.h5"; }
  [[nodiscard]] Path summary() const { return path / "summary.json"; }
  [[nodiscard]] Path report() const { return path / "report.html"; }
  [[nodiscard]] Path review() const { return path / "review.csv"; }
  [[nodiscard]] Path review_page() const { return path / "review.html"; }
  [[nodiscard]] Path generator() const { return path / "generator.h5"; }
  [[nodiscard]] Path foreign_samples() const { return path / "own-generator.png"; }
  [[nodiscard]] Path card(std::size_t model) const {
    return path / ("model-" + std::to_string(model + 1) + ".ini");
  }

  /// The run at `path`, which may also be its findings file.
  static std::optional<RunFolder> at(const Path& path);
  /// Likewise, but throws when there is none.
  static RunFolder existing(const Path& path);
  [[nodiscard]] data::ReviewedFindings read_findings() const { return data::read_run(path); }
  /// The file that the summary names at a JSON pointer, or an empty path.
  [[nodiscard]] Path named_in(const Json& summary, const std::string& pointer) const;
  /// The failures that the referee turned away, where the run kept them.
  [[nodiscard]] std::optional<data::Findings> read_unvetted() const;
  [[nodiscard]] Json read_summary() const;
  /// An empty object when there is none.
  [[nodiscard]] Json summary_if_any() const;
  /// Renames the answers about an older run in this folder, which are a person's work.
  void set_review_aside(Console& console) const;
  /// Those of its generator's training and tuning.
  [[nodiscard]] std::array<Path, 2> journals() const;
  /// Then any findings here are of an older search, which is about to be replaced.
  [[nodiscard]] bool is_in_training() const;

  /// Throws unless a run of so many models can be written here.
  void claim(const Arguments& arguments, std::size_t models, bool with_generator) const;
};

/// Findings were chosen to be misclassified, so they mislead the search for preprocessing. When
/// `data` is a run that tested this bare model, this gives the card with which it was tested.
oracle::Card card_as_in_run(const oracle::Card& card, const Path& data);

}  // namespace faultline::apps
