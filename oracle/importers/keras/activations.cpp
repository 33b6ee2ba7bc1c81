#include "oracle/importers/keras/activations.hpp"

#include <map>

#include "core/text.hpp"
#include "oracle/graph/compose.hpp"

namespace faultline::oracle::keras {
namespace {

using Activation = Value (*)(Graph&, Value);

Value negated(Graph& g, Value x) { return g.affine(x, -1, 0); }
Value absolute(Graph& g, Value x) { return g.apply(Op::leaky_relu, x, -1); }
Value squared(Graph& g, Value x) { return g.combine(Op::multiply, x, x); }
/// 1 where it is positive, and else 0.
Value is_positive(Graph& g, Value x) { return g.apply(Op::clip, g.affine(x, 1e20F, 0), 0, 1); }
std::int64_t last_axis(const Graph& g, Value x) { return std::ssize(g.shape(x)) - 1; }

Value glu(Graph& g, Value x) {
  const std::int64_t half = g.shape(x).back() / 2;
  const Value gate = g.apply(Op::sigmoid, sliced(g, x, last_axis(g, x), half, 2 * half, 1));
  return g.combine(Op::multiply, sliced(g, x, last_axis(g, x), 0, half, 1), gate);
}

/// As Keras has it: its threshold adds up the running sums of the sorted values that count, where
/// the paper's adds up the values. The graph cannot sort, so each pair is compared.
Value sparsemax(Graph& g, Value x) {
  const Shape axis{last_axis(g, x)};
  const auto sum = [&](Value value) { return summed(g, value, axis, true); };
  Shape column = g.shape(x);
  Shape row = column;
  column.push_back(1);
  row.insert(row.end() - 1, 1);
  const Value gaps = g.combine(Op::subtract, g.reshape(x, row), g.reshape(x, column));
  const Value behind = summed(g, g.apply(Op::relu, gaps), {axis[0] + 1}, false);
  const Value counts = is_positive(g, g.affine(behind, -1, 1));
  const Value count = sum(counts);
  const Value terms = g.combine(Op::add, g.combine(Op::multiply, x, g.affine(count, 1, 1)), behind);
  const Value excess = g.affine(sum(g.combine(Op::multiply, counts, terms)), 0.5F, -1);
  return g.apply(Op::relu, g.combine(Op::subtract, x, g.combine(Op::divide, excess, count)));
}

const std::map<std::string, Activation>& elementwise() {
  static const std::map<std::string, Activation> table{
      {"celu", [](Graph& g, Value x) { return g.apply(Op::elu, x, 1); }},
      {"elu", [](Graph& g, Value x) { return g.apply(Op::elu, x, 1); }},
      {"exponential",
       [](Graph& g, Value x) {
         return g.combine(Op::divide, g.apply(Op::sigmoid, x), g.apply(Op::sigmoid, negated(g, x)));
       }},
      {"gelu", [](Graph& g, Value x) { return gelu(g, x); }},
      {"hard_shrink",
       [](Graph& g, Value x) {
         return g.combine(Op::multiply, x, is_positive(g, g.affine(absolute(g, x), 1, -0.5F)));
       }},
      {"hard_silu", hard_swish},
      {"hard_swish", hard_swish},
      {"hard_tanh", [](Graph& g, Value x) { return g.apply(Op::clip, x, -1, 1); }},
      {"leaky_relu", [](Graph& g, Value x) { return g.apply(Op::leaky_relu, x, 0.2F); }},
      {"linear", [](Graph&, Value x) { return x; }},
      {"log_sigmoid",
       [](Graph& g, Value x) { return negated(g, g.apply(Op::softplus, negated(g, x))); }},
      {"soft_shrink",
       [](Graph& g, Value x) {
         return g.combine(Op::subtract, x, g.apply(Op::clip, x, -0.5F, 0.5F));
       }},
      {"softsign",
       [](Graph& g, Value x) { return g.combine(Op::divide, x, g.affine(absolute(g, x), 1, 1)); }},
      {"sparse_plus",
       [](Graph& g, Value x) {
         return g.combine(Op::add, squared(g, hard_sigmoid(g, x, 0.5F)),
                          g.apply(Op::relu, g.affine(x, 1, -1)));
       }},
      {"sparse_sigmoid", [](Graph& g, Value x) { return hard_sigmoid(g, x, 0.5F); }},
      {"squareplus",
       [](Graph& g, Value x) {
         return g.affine(g.combine(Op::add, x, g.apply(Op::sqrt, g.affine(squared(g, x), 1, 4))),
                         0.5F, 0);
       }},
      {"tanh_shrink",
       [](Graph& g, Value x) { return g.combine(Op::subtract, x, g.apply(Op::tanh, x)); }}};
  return table;
}

}  // namespace

Tensor activated(Graph& graph, Tensor tensor, const std::string& name, int keras_major) {
  if (name == "glu") return {glu(graph, in_keras_order(graph, tensor))};
  if (name == "sparsemax") return {sparsemax(graph, in_keras_order(graph, tensor))};
  if (name == "softmax" || name == "softmax_v2")
    return {graph.apply(Op::softmax, in_keras_order(graph, tensor))};
  if (name == "log_softmax" || name == "log_softmax_v2")
    return {graph.apply(Op::log_softmax, in_keras_order(graph, tensor))};
  if (const auto common = common_activation(graph, tensor.value, name))
    return {*common, tensor.planar};
  if (name == "hard_sigmoid")
    return {hard_sigmoid(graph, tensor.value, keras_major < 3 ? 0.2F : 1.0F / 6), tensor.planar};
  if (elementwise().contains(name))
    return {elementwise().at(name)(graph, tensor.value), tensor.planar};
  throw GraphError("its activation " + quote(name) +
                   " is custom, or not one that Faultline imports");
}

}  // namespace faultline::oracle::keras
