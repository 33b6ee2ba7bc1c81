#pragma once

#include <memory>
#include <span>

#include "oracle/graph/graph.hpp"

namespace faultline::oracle {

/// A network of any number of inputs, taken as it is. Shapes here include the batch axis.
class Function {
 public:
  struct Argument {
    Weight tensor;
    bool is_whole = false;
  };

  virtual ~Function() = default;
  /// Its inputs, without values and with -1 for open extents; empty when it does not say.
  [[nodiscard]] virtual std::vector<Argument> signature() const = 0;
  /// Its first output. Throws `GraphError` with the reason when it fails. Any number of threads may
  /// call it.
  [[nodiscard]] virtual Weight call(std::span<const Argument> arguments) const = 0;
};

/// `name` is for messages.
std::unique_ptr<Function> onnx_function(const std::string& onnx_bytes, const std::string& name);

}  // namespace faultline::oracle
