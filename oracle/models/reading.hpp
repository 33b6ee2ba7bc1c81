#pragma once

#include <array>
#include <string_view>
#include <vector>
#include "data/matrix.hpp"
#include "oracle/graph/graph.hpp"

/// What stands between a network's outputs and the data's classes.
namespace faultline::oracle {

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
