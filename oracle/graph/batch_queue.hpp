#pragma once

#include <ATen/core/Tensor.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <thread>

#include "core/matrix.hpp"

namespace faultline::oracle {

/// Runs one network for many threads. Their rows are joined into the large batches that keep a GPU
/// busy, while they prepare their next images.
class BatchQueue {
 public:
  using Network = std::function<std::vector<at::Tensor>(const at::Tensor&)>;

  /// Every batch is filled up to `batch_rows`. cuDNN chooses its kernels by the size, so an answer
  /// then does not depend on which requests happened to wait together.
  /// A batch that does not fit the device's memory is halved, and so are all later ones.
  BatchQueue(Network network, std::int64_t batch_rows);

  /// Each output, with a row for each row of the input.
  std::vector<Matrix> run(const at::Tensor& input);

 private:
  struct Request {
    at::Tensor input;
    std::promise<std::vector<Matrix>> outputs;
  };

  void serve(const std::stop_token& stop);
  void answer(std::vector<Request>& requests);
  std::vector<Matrix> run_batches(const at::Tensor& input);

  Network network_;
  std::int64_t batch_rows_;
  at::Device device_;
  std::mutex mutex_;
  std::condition_variable_any has_requests_;
  std::deque<Request> waiting_;
  std::jthread server_;  ///< cuDNN keeps its plans by thread, so one thread runs all the batches.
};

}  // namespace faultline::oracle
