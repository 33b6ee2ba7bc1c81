#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#define FAULTLINE_API __attribute__((visibility("default")))

/// Faultline for other programs: any command, on classifiers that live in the calling process.
/// This is the one installed header. Call these functions from one thread at a time.
namespace faultline {

/// Borrowed images, laid out [count, height, width, channels], with one channel or RGB.
struct Batch {
  std::size_t count = 0;
  int height = 0;
  int width = 0;
  int channels = 0;
  std::span<const std::uint8_t> pixels;
};

struct Subject {
  /// What stands for it in a command, in place of a model's file.
  std::string name;
  /// Logits or probabilities, [count, classes]. An exception ends the command, with its message.
  std::function<std::vector<float>(const Batch& images)> scores;
  /// Whether several threads may call `scores` at once.
  bool is_thread_safe = false;
};

struct Reply {
  int status = 0;    ///< The program's exit status.
  std::string json;  ///< What `--json` prints.
};

/// Runs `faultline WORDS...`. Progress, notes, warnings and errors go to `log`, if there is one.
FAULTLINE_API Reply run(const std::vector<std::string>& words,
                        const std::vector<Subject>& subjects = {}, std::ostream* log = nullptr);

struct Fault {
  std::vector<std::uint8_t> pixels;  ///< [height, width, channels].
  int height = 0;
  int width = 0;
  int channels = 0;
  int label = 0;                 ///< A reviewer's, or else the referee's, so model-labelled.
  std::vector<int> predictions;  ///< One for each tested model; -1 where it named no class.
};

/// The findings of a run folder, less those that a reviewer rejected. Throws `std::runtime_error`
/// when they cannot be read.
FAULTLINE_API std::vector<Fault> read_faults(const std::string& run_folder);

}  // namespace faultline
