#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "core/matrix.hpp"
#include "oracle/graph/graph.hpp"

/// What stands between a network's outputs and the data's classes.
namespace faultline::oracle {

enum class OutputKind : std::uint8_t { logits, probabilities, log_probabilities };
inline constexpr std::array<std::string_view, 3> kOutputKindNames{"logits", "probabilities",
                                                                  "log-probabilities"};

/// False when the row holds NaN, or its best is infinite. A class may be ruled out by minus
/// infinity.
bool holds_scores(const Matrix& outputs, Index row);
std::vector<Index> rows_with_scores(const Matrix& outputs);
OutputKind kind_of_outputs(const Matrix& outputs);

/// A class that the network has no output for.
inline constexpr int kNoOutput = -1;
inline constexpr float kNoOutputLogit = -1e9F;

/// A whole number q stands for (q - zero_point) * scale.
struct Quantisation {
  float scale = 1;
  float zero_point = 0;

  [[nodiscard]] Matrix real_values(const Matrix& whole) const {
    return (whole.array() - zero_point) * scale;
  }
};

struct OutputMapping {
  std::size_t output = 0;
  OutputKind kind = OutputKind::logits;
  /// For each class of the data, its column of the output. A single output counts as two columns:
  /// its complement, and itself.
  std::vector<int> columns;
  bool ignores_other_outputs = false;  ///< Otherwise one that wins is a wrong answer.
  Quantisation quantisation;
  /// Of two columns, the second wins from these log-odds on. Where nobody has said, from 0.
  std::optional<float> cut;
  bool is_lone = false;  ///< The output has one column.

  /// Unnormalised log-probabilities of all the columns, moved so that the highest is the answer.
  [[nodiscard]] Matrix logits(const Matrix& outputs) const;
  /// The cut as a card's `threshold`, and the reverse, which is not finite for an impossible one.
  [[nodiscard]] float threshold_of(float log_odds) const;
  [[nodiscard]] float cut_of(float threshold) const;
  [[nodiscard]] bool is_identity() const;
  /// Log-probabilities of the data's classes, from the output as the network gives it.
  [[nodiscard]] Matrix log_probabilities(const Matrix& outputs) const;
};

/// Unnormalised log-probabilities of all the columns.
Matrix to_logits(const Matrix& outputs, OutputKind kind);
/// The mapping as nodes of a graph, up to logits. Other outputs are left out.
Value add_mapping(Graph& graph, Value outputs, const OutputMapping& mapping);

}  // namespace faultline::oracle
