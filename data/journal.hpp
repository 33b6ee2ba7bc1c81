#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/budget.hpp"
#include "core/files.hpp"
#include "core/monitor.hpp"
#include "core/random.hpp"

namespace faultline::data {

/// What a long job must remember to go on after a kill: named values, saved whole in one file.
/// Copies share the values. Every rank may read a journal, and only the first writes to it.
class Journal {
 public:
  /// One that keeps nothing.
  Journal() = default;
  /// An empty one, which is due after each so many `seconds`.
  Journal(Path path, double seconds);

  /// Takes in what the file holds.
  void load() const;
  /// The values whose names begin with this one.
  [[nodiscard]] Journal part(const std::string& name) const;

  /// False when nothing that is put would be kept.
  [[nodiscard]] bool is_kept() const;
  void put(const std::string& name, std::string_view bytes) const;
  void put(const std::string& name, double number) const;
  void put(const std::string& name, std::span<const float> values) const;

  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  [[nodiscard]] std::optional<double> number(const std::string& name) const;
  /// Empty when absent.
  [[nodiscard]] std::vector<float> floats(const std::string& name) const;
  /// Throws when its values do not fit the job.
  void require(bool they_fit) const;

  [[nodiscard]] bool is_due() const;
  void save() const;
  /// Removes the file, once the job's results are safe.
  void discard() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::string prefix_;
};

/// A training loop's place in its budget. It outlasts a kill, and is the same on all ranks.
class TrainingProgress {
 public:
  /// Keeps a reference to the monitor.
  TrainingProgress(Budget budget, Journal journal, const Monitor& monitor);

  /// Steps that were taken, those before a kill included.
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// The share of the budget that is used up.
  [[nodiscard]] double done() const { return done_; }
  /// A stream that repeats neither another rank's, nor what was drawn before a kill.
  [[nodiscard]] Random own(const Random& random) const;

  void count_step();
  /// Whether to take another step. When the journal is due, and at the end, `keep` is called to
  /// put the loop's state there, and it is saved.
  [[nodiscard]] bool goes_on(const std::function<void()>& keep) const;

 private:
  void settle();

  Budget budget_;
  Journal journal_;
  const Monitor& monitor_;
  Stopwatch clock_;
  std::int64_t steps_;
  double done_ = 0;
};

}  // namespace faultline::data
