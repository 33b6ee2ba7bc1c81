#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "data/formats/hdf5.hpp"
#include "data/learned_edit.hpp"
#include "oracle/graph/session.hpp"

namespace faultline::gan {

/// An editor can be aimed at the faults of either of two models.
inline constexpr int kAims = 2;
inline constexpr int kMostEditorClasses = 2000;

/// A field is the tanh of a sum of cosine waves, of which only the highest few count. Edits of many
/// waves are adversarial noise, on which any two models differ.
inline constexpr int kWavesPerField = 5;
/// A coarse edit has only the lowest waves: a level, slopes and bends.
inline constexpr Index kCoarseWaves = 6;
/// A row for each wave, the lowest frequency first.
const Matrix& wave_basis();

/// The sizes of an editor's input and output.
struct EditorLayout {
  int channels = 0;
  int class_count = 0;

  [[nodiscard]] int field_count() const { return data::field_kinds(channels).back().back() + 1; }
  [[nodiscard]] Index latent_size() const;
  /// A row for each image: its thumbnail, its latent vector, and its aim and class, one-hot.
  [[nodiscard]] Matrix input(const data::ImageSet& sources, const Matrix& latents,
                             std::span<const int> aims) const;
  /// A new network from that to the heights of each field's waves. It begins as random smooth
  /// fields.
  [[nodiscard]] oracle::Graph make_network(const Random& random) const;
};

/// The generator of the image-conditioned ACGAN, kept as ONNX. From a real image, its class and a
/// latent vector it makes a learned edit. Any number of threads may use it.
class Editor {
 public:
  /// `name` is for messages.
  Editor(std::string onnx, EditorLayout layout, const std::string& name);

  /// An edit for each source, in only the `kept` fields and the lowest `waves`.
  [[nodiscard]] std::vector<data::LearnedEdit> edits(const data::ImageSet& sources,
                                                     const Matrix& latents,
                                                     std::span<const int> aims,
                                                     const data::Fields& kept,
                                                     Index waves = data::kFieldArea) const;
  /// The sources after an edit from the prior, of each kind and aim in turn.
  [[nodiscard]] data::ImageSet sample(data::ImageSet sources, Random& random) const;

  [[nodiscard]] const EditorLayout& layout() const { return layout_; }
  [[nodiscard]] const std::string& onnx() const { return *onnx_; }

 private:
  std::shared_ptr<const std::string> onnx_;  ///< A search has a copy of the editor for each class.
  EditorLayout layout_;
  std::shared_ptr<const oracle::Session> session_;
};

/// How an editor's samples vary.
struct EditorHealth {
  double change = 0;  ///< The mean change of a pixel, where white is 1.
  /// The mean difference between two edits of one image, over that change.
  double latent_effect = 0;
  double saturated = 0;  ///< The share of the fields' values that are at their bounds.

  /// A clause that says why it is of no use, if it is not.
  [[nodiscard]] std::optional<std::string> trouble() const;
};
EditorHealth health_of(const Editor& editor, const data::ImageSet& sources, Random random);

/// An editor with all that a generator file keeps of its training.
struct TrainedEditor {
  Editor editor;
  std::string discriminator;  ///< As ONNX; empty when it was trained without one.
  std::vector<std::string> class_names;
  std::vector<std::string> target_names;  ///< The models of its aims; empty for a plain one.
  std::int64_t steps = 0;
  EditorHealth health;
  std::string recipe;  ///< A hash of all that it was made from.

  void save(data::Hdf5Writer& file) const;
  static std::optional<TrainedEditor> load(const data::Hdf5Reader& file);
};

}  // namespace faultline::gan
