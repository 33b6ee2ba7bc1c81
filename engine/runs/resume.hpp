#pragma once

#include <filesystem>
#include <string>

#include "data/journal.hpp"
#include "engine/job.hpp"
#include "engine/options.hpp"

namespace faultline {

/// Where the `stage`, such as "training", of the work towards a result keeps its journal.
Path journal_path(const Path& result, const std::string& stage);

/// What `--resume`, `--force` and `--checkpoint` ask for.
struct Resuming {
  explicit Resuming(const OutputOptions& output);

  /// Whether there is such a journal, and it is to be followed.
  [[nodiscard]] bool finds(const Path& journal) const {
    return is_asked && std::filesystem::exists(journal);
  }
  /// The journal to go on from, or else a new one. `identity` stands for all that must not have
  /// changed.
  [[nodiscard]] data::Journal open(const Path& path, const std::string& identity, Job& job) const;
  /// For what cannot be resumed: throws, unless it may be replaced.
  void give_up(const Path& path, const std::string& cause) const;

  bool is_asked;
  bool may_replace;
  double seconds;  ///< Between saves.
};

/// A hash of the pixels, or for listed files of their names and lengths.
std::string pixels_hash(const data::ImageSet& set);
std::string labels_hash(const data::ImageSet& set);
/// Both of those; and one hash of both.
std::string identity_of(const data::ImageSet& set);
std::string hash_of(const data::ImageSet& set);

}  // namespace faultline
