#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/files.hpp"
#include "data/edits.hpp"
#include "data/images.hpp"
#include "data/transforms.hpp"

namespace faultline::data {

/// The families of images that a search draws from.
enum class Space : std::uint8_t { edited, learned, generated };
inline constexpr std::array<std::string_view, 3> kSpaceNames{"edited", "learned", "generated"};

/// How an image was made: from a latent vector or from a real image, then put in a pose.
struct Origin {
  int asked_class = 0;
  std::vector<float> latent;
  int source_row = -1;  ///< The real image's row in its split, or -1.
  Pose pose;
  Warp warp{};
  int lineage = -1;  ///< The population that bred it, or -1.
  Edits edits;
  std::string source;  ///< The real image's folder and file, where it was read as needed.

  [[nodiscard]] Space space() const {
    if (source_row < 0) return Space::generated;
    return edits.learned.is_empty() ? Space::edited : Space::learned;
  }
  bool operator==(const Origin&) const = default;
};

struct Finding {
  int label = 0;                     ///< The referee's, so model-labelled.
  float confidence = 0;              ///< The referee's probability for the label.
  std::vector<int> predictions;      ///< One per tested model; a class, or `kNoAnswer`.
  std::vector<float> probabilities;  ///< [models, classes].
  std::int64_t query = 0;            ///< How many queries had been made, this one included.
  float seconds = 0;
  Origin origin;
  bool operator==(const Finding&) const = default;
};

/// What a run found: `images[i]` belongs to `records[i]`.
struct Findings {
  std::vector<std::string> class_names;
  std::vector<std::string> model_names;
  Images images;
  std::vector<Finding> records;

  /// Those of so many rows from `first` on.
  [[nodiscard]] Findings slice(std::size_t first, std::size_t size) const;
  bool operator==(const Findings&) const = default;
};

/// One combination of label and predictions, with the findings that show it.
struct Kind {
  int label = 0;
  std::vector<int> predictions;
  std::vector<std::size_t> rows;
};

/// The name of a model's answer, which may be `kNoAnswer`.
std::string answer_name(const std::vector<std::string>& class_names, int answer);

using RowsByKind = std::map<std::pair<int, std::vector<int>>, std::vector<std::size_t>>;
std::vector<Kind> commonest_first(const RowsByKind& rows);
/// Likewise.
std::vector<Kind> kinds_of(const Findings& findings);

/// Writes so many `parts` as one file, and holds only one at a time. The format is in
/// docs/files.md.
void write_findings(Hdf5Writer& file, std::size_t parts,
                    const std::function<Findings(std::size_t)>& part_at);
std::string encode_findings(const Findings& findings, Packing packing);
/// `name` is for messages.
Findings decode_findings(std::string_view bytes, const std::string& name);
void save_findings(const Findings& findings, const Path& path, Packing packing = Packing::small);
/// With those that were appended to it.
Findings load_findings(const Path& path);

/// Saves `more` beside the file that holds the rows before `first`.
void append_findings(const Findings& more, std::size_t first, const Path& path);
void remove_appended_findings(const Path& path);

}  // namespace faultline::data
