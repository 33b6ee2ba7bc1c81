#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "data/images.hpp"
#include "data/matrix.hpp"
#include "oracle/graph/graph.hpp"

/// What stands between images and a network, and between its outputs and the data's classes.
namespace faultline::oracle {

enum class Layout : std::uint8_t { nchw, nhwc, nhw, flat, flat_chw };
inline constexpr std::array<std::string_view, 5> kLayoutNames{"nchw", "nhwc", "nhw", "flat",
                                                              "flat-chw"};

/// The size, channels and order in which a network takes pixels.
struct InputForm {
  Layout layout = Layout::nchw;
  data::ImageShape image;
  Shape tensor;  ///< One sample, as the network sees it.

  static InputForm of(Layout layout, data::ImageShape image);
  [[nodiscard]] bool planar() const { return layout == Layout::nchw || layout == Layout::flat_chw; }
};

/// x = (pixel / 255 * range - pixel_mean - mean) / deviation, in the network's channel order.
struct Scaling {
  float range = 1;
  std::vector<float> mean{0};       ///< One value, or one per channel.
  std::vector<float> deviation{1};  ///< Likewise.
  std::vector<float> pixel_mean;    ///< Empty, or [H, W, C] at the network's size.
  bool bgr = false;

  [[nodiscard]] std::string describe() const;
  bool operator==(const Scaling&) const = default;
};

/// A row per image, of any size and channels.
Matrix preprocess(data::ImageView images, const InputForm& form, const Scaling& scaling);
/// The same as nodes, from pixels in [0, 1] laid out [C, H, W].
Value add_preprocessing(Graph& graph, const InputForm& form, const Scaling& scaling);

enum class OutputKind : std::uint8_t { logits, probabilities, log_probabilities };
inline constexpr std::array<std::string_view, 3> kOutputKindNames{"logits", "probabilities",
                                                                  "log-probabilities"};

/// False when they hold NaN, or a row's best is infinite. A class may be ruled out by minus
/// infinity.
bool are_scores(const Matrix& outputs);
OutputKind kind_of_outputs(const Matrix& outputs);

/// A class that the network has no output for.
inline constexpr int kNoOutput = -1;
inline constexpr float kNoOutputLogit = -1e9F;

struct Reading {
  std::size_t output = 0;
  OutputKind kind = OutputKind::logits;
  /// For each class of the data, its column of the output. A single output counts as two columns:
  /// its complement, and itself.
  std::vector<int> columns;

  [[nodiscard]] bool is_identity() const;
};

/// Unnormalised log-probabilities of all the columns.
Matrix to_logits(const Matrix& outputs, OutputKind kind);
/// Log-probabilities of the data's classes.
Matrix read_classes(const Matrix& logits, const std::vector<int>& columns);
/// Both steps as nodes, up to logits.
Value add_reading(Graph& graph, Value outputs, const Reading& reading);

}  // namespace faultline::oracle
