#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/context.hpp"
#include "core/monitor.hpp"
#include "engine/runs/input_files.hpp"
#include "oracle/models/card.hpp"

namespace faultline {

/// One call of the engine. It applies the caller's context, passes messages on, and keeps the notes
/// and warnings for the results. A copy keeps its own from then on.
class Job final : public Monitor {
 public:
  /// Keeps a reference to the context. `command` is for messages and summaries.
  Job(std::string command, const Context& context);
  /// For a command that writes files, none of which may be one of its `inputs`.
  Job(std::string command, const Context& context, InputFiles inputs);

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// A copy that passes no message on.
  [[nodiscard]] Job silenced() const;

  void progress(const std::string& stage, double done, const std::string& detail) override;
  /// Each note or warning is passed on only once.
  void message(Level level, const std::string& text) override;
  void enable_graceful_stop() override;
  [[nodiscard]] bool stop_requested() const override;

  [[nodiscard]] const std::string& command() const { return command_; }
  /// Throws for a job that was not told them, so that no command writes without that check.
  [[nodiscard]] InputFiles& input_files() const;
  /// The value of an option. Throws when it was not given.
  [[nodiscard]] Path required(const Path& value, const std::string& option) const;
  /// The card of a model's file, of a card's file, or of a subject.
  [[nodiscard]] oracle::Card card(const Path& model) const;
  /// Throws unless there are from `fewest` to `most`.
  [[nodiscard]] std::vector<oracle::Card> cards(const std::vector<Path>& models,
                                                std::size_t fewest = 0,
                                                std::size_t most = 1000) const;

 private:
  [[nodiscard]] const Subject* subject_at(const Path& path) const;

  std::string command_;
  const Context& context_;
  std::shared_ptr<InputFiles> input_files_;
  bool is_silent_ = false;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

}  // namespace faultline
