#include "oracle/models/output_mapping.hpp"

#include <algorithm>
#include <cmath>

#include "oracle/graph/compose.hpp"
#include "oracle/scores/probabilities.hpp"

namespace faultline::oracle {

namespace {

/// Stands for a probability of zero, which has no logarithm.
constexpr float kLeastProbability = 1e-37F;

}  // namespace

bool holds_scores(const Matrix& outputs, Index row) {
  // A selector passes its models' rows on.
  return outputs.cols() > 0 && !outputs.row(row).hasNaN() &&
         std::isfinite(outputs.row(row).maxCoeff()) && answer_of(outputs, row) != kNoAnswer;
}

std::vector<Index> rows_with_scores(const Matrix& outputs) {
  std::vector<Index> rows;
  for (Index row = 0; row < outputs.rows(); ++row) {
    if (holds_scores(outputs, row)) rows.push_back(row);
  }
  return rows;
}

OutputKind kind_of_outputs(const Matrix& outputs) {
  const auto all_near = [](const Vector& values, float target, float tolerance) {
    return ((values.array() - target).abs() <= tolerance * target).all();
  };
  if (outputs.minCoeff() >= 0) {
    // Independent sigmoids need not sum to 1, and a quantised softmax sums to about 255.
    if (outputs.maxCoeff() <= 1.0001F || all_near(outputs.rowwise().sum(), 255, 0.03F))
      return OutputKind::probabilities;
  }
  return all_near(outputs.array().exp().rowwise().sum(), 1, 0.01F) ? OutputKind::log_probabilities
                                                                   : OutputKind::logits;
}

bool OutputMapping::is_identity() const {
  int expected = 0;
  return std::ranges::all_of(columns, [&](int column) { return column == expected++; });
}

Matrix to_logits(const Matrix& outputs, OutputKind kind) {
  if (outputs.cols() == 1) {
    Matrix pair(outputs.rows(), 2);
    pair.col(1) = kind == OutputKind::log_probabilities ? outputs.array().exp().matrix() : outputs;
    pair.col(0) = kind == OutputKind::logits ? Vector::Zero(pair.rows()).eval()
                                             : (1 - pair.col(1).array()).matrix().eval();
    return to_logits(pair, kind == OutputKind::logits ? kind : OutputKind::probabilities);
  }
  return kind == OutputKind::probabilities ? outputs.array().max(kLeastProbability).log().matrix()
                                           : outputs;
}

Matrix OutputMapping::logits(const Matrix& outputs) const {
  Matrix all = to_logits(quantisation.real_values(outputs), kind);
  if (cut && all.cols() == 2) all.col(1).array() -= *cut;
  return all;
}

float OutputMapping::threshold_of(float log_odds) const {
  if (is_lone && kind == OutputKind::logits) return log_odds;
  // Six digits undo the rounding of the logarithm.
  return static_cast<float>(std::round(1e6 / (1 + std::exp(-double{log_odds}))) / 1e6);
}

float OutputMapping::cut_of(float threshold) const {
  return is_lone && kind == OutputKind::logits ? threshold : std::log(threshold / (1 - threshold));
}

Matrix OutputMapping::log_probabilities(const Matrix& outputs) const {
  const Matrix logits = this->logits(outputs);
  Matrix chosen = Matrix::Constant(logits.rows(), std::ssize(columns), kNoOutputLogit);
  std::vector<bool> is_class(logits.cols(), ignores_other_outputs);
  for (Index k = 0; k < chosen.cols(); ++k) {
    if (columns[k] == kNoOutput) continue;
    chosen.col(k) = logits.col(columns[k]).cwiseMax(kNoOutputLogit);
    is_class[columns[k]] = true;
  }
  chosen = log_softmax(chosen);
  for (Index row = 0; row < chosen.rows(); ++row) {
    if (!holds_scores(outputs, row)) {
      chosen.row(row).fill(outputs(row, 0) == kOtherOutputScore ? kOtherOutputScore
                                                                : kNotANumberScore);
    } else if (!is_class[top_class(logits, row)]) {
      chosen.row(row).fill(kOtherOutputScore);
    }
  }
  return chosen;
}

Value add_mapping(Graph& graph, Value outputs, const OutputMapping& mapping) {
  Value x = graph.flatten(outputs);
  const bool single = graph.shape(x)[0] == 1;
  const Node last = graph.nodes()[x];
  bool are_logits = mapping.kind != OutputKind::probabilities;
  // Gradients vanish in a saturated softmax, so the logits are taken from before it.
  if (last.op == Op::softmax || last.op == Op::log_softmax || (last.op == Op::sigmoid && single)) {
    x = last.inputs[0];
    are_logits = true;
  }
  if (single) {
    if (mapping.kind == OutputKind::log_probabilities)
      throw GraphError("its one output is a log-probability");
    const float complement = are_logits ? 0 : 1;
    x = graph.add({.op = Op::dense,
                   .inputs = {x},
                   .weights = {{{2, 1}, {-complement, 1}}, {{2}, {complement, 0}}},
                   .fixed = true});
  }
  if (!are_logits) x = graph.apply(Op::log, graph.apply(Op::clip, x, kLeastProbability, 1e9F));
  const std::int64_t width = graph.shape(x)[0];
  if (mapping.cut && width == 2)
    x = graph.combine(Op::add, x, graph.constant({{2}, {0, -*mapping.cut}}));
  if (mapping.is_identity() && std::ssize(mapping.columns) == width) return x;
  Weight selection = Weight::filled({std::ssize(mapping.columns), width}, 0);
  Weight bias = Weight::filled({selection.shape[0]}, 0);
  for (std::size_t k = 0; k < mapping.columns.size(); ++k) {
    if (mapping.columns[k] == kNoOutput) {
      bias.values[k] = kNoOutputLogit;
    } else {
      selection.values[k * width + mapping.columns[k]] = 1;
    }
  }
  return weighted(graph, {.op = Op::dense, .inputs = {x}, .fixed = true}, selection, bias);
}

}  // namespace faultline::oracle
