#pragma once

#include <memory>

#include "core/files.hpp"
#include "core/matrix.hpp"
#include "oracle/graph/compose.hpp"
#include "oracle/graph/function.hpp"

namespace faultline::oracle {

/// A traced or scripted PyTorch module. Loading and running it runs the file's code.
class TorchScript {
 public:
  explicit TorchScript(const Path& path);

  /// One forward pass on rows of the given `shape`: a matrix for each tensor that it returns.
  [[nodiscard]] std::vector<Matrix> run(const Matrix& rows, const Shape& shape) const;
  /// Records one forward pass as a graph. Throws `GraphError` on an operator that the graph cannot
  /// express. The caller compares the result with the module before trusting it.
  [[nodiscard]] Graph record(const Shape& shape, Index batch, BatchAxis axis) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A module of any inputs. It runs on the GPU where one is in use.
std::unique_ptr<Function> torchscript_function(const Path& path);

}  // namespace faultline::oracle
