#include "oracle/graph/batch_queue.hpp"

#include "core/parallel.hpp"
#include "oracle/graph/torch_graph.hpp"
#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("oracle");

TEST_CASE("joined batches give each caller its own rows, and are halved until they fit") {
  std::int64_t most_that_fits = 5;
  oracle::BatchQueue queue(
      [&](const at::Tensor& input) {
        TORCH_CHECK_WITH(OutOfMemoryError, input.size(0) <= most_that_fits, "no memory");
        return std::vector{input.mul(2)};
      },
      64);
  std::vector<Matrix> inputs;
  for (const int rows : {1, 7, 33, 100}) inputs.emplace_back(Matrix::Random(rows, 3));
  std::vector<Matrix> outputs(inputs.size());
  parallel_for(inputs.size(), [&](std::size_t i) {
    outputs[i] = queue.run(oracle::to_tensor(inputs[i], {3}))[0];
  });
  for (std::size_t i = 0; i < inputs.size(); ++i) CHECK(outputs[i] == 2 * inputs[i]);
  most_that_fits = 0;
  CHECK_HAS(error_of([&] { queue.run(oracle::to_tensor(inputs[1], {3})); }), "no memory left");
}

TEST_SUITE_END();

}  // namespace faultline::tests
