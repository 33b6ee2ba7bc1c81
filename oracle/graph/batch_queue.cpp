#include "oracle/graph/batch_queue.hpp"

#include <ATen/ops/cat.h>
#include <c10/core/GradMode.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "core/error.hpp"
#include "oracle/graph/torch_graph.hpp"

namespace faultline::oracle {
namespace {

/// With a stream of its own, a thread's copies and kernels overlap with those of others.
c10::OptionalStreamGuard own_stream(at::Device device, bool is_urgent) {
  if (device.is_cpu()) return c10::OptionalStreamGuard();
  return c10::OptionalStreamGuard(
      c10::impl::VirtualGuardImpl(device.type()).getStreamFromGlobalPool(device, is_urgent));
}

}  // namespace

BatchQueue::BatchQueue(Network network, std::int64_t batch_rows)
    : network_(std::move(network)),
      batch_rows_(batch_rows),
      device_(compute_device()),
      server_([this](const std::stop_token& stop) { serve(stop); }) {}

std::vector<Matrix> BatchQueue::run(const at::Tensor& input) {
  const c10::OptionalStreamGuard stream = own_stream(device_, false);
  Request request{input.to(device_)};
  std::future<std::vector<Matrix>> outputs = request.outputs.get_future();
  {
    const std::scoped_lock lock(mutex_);
    waiting_.push_back(std::move(request));
  }
  has_requests_.notify_one();
  return outputs.get();
}

void BatchQueue::serve(const std::stop_token& stop) {
  const c10::NoGradGuard no_gradients;
  const c10::OptionalStreamGuard stream = own_stream(device_, true);
  for (;;) {
    std::unique_lock lock(mutex_);
    if (!has_requests_.wait(lock, stop, [&] { return !waiting_.empty(); })) return;
    std::vector<Request> requests;
    // Requests beyond the last full batch wait for others to fill theirs.
    std::int64_t room = 0;
    for (const Request& request : waiting_) room += request.input.size(0);
    room = std::max(batch_rows_, room - room % batch_rows_);
    for (; !waiting_.empty(); waiting_.pop_front()) {
      room -= waiting_.front().input.size(0);
      if (room < 0 && !requests.empty()) break;
      requests.push_back(std::move(waiting_.front()));
    }
    lock.unlock();
    answer(requests);
  }
}

void BatchQueue::answer(std::vector<Request>& requests) {
  std::vector<Matrix> outputs;
  try {
    std::vector<at::Tensor> inputs(requests.size());
    std::ranges::transform(requests, inputs.begin(), &Request::input);
    outputs = run_batches(at::cat(inputs));
  } catch (...) {
    for (Request& request : requests) request.outputs.set_exception(std::current_exception());
    return;
  }
  for (Index first = 0; Request& request : requests) {
    std::vector<Matrix> own;
    own.reserve(outputs.size());
    for (const Matrix& output : outputs)
      own.emplace_back(output.middleRows(first, request.input.size(0)));
    first += request.input.size(0);
    request.outputs.set_value(std::move(own));
  }
}

std::vector<Matrix> BatchQueue::run_batches(const at::Tensor& input) {
  // Results stay on the device until the end, since a copy would make it wait for the next batch.
  std::vector<std::vector<at::Tensor>> parts;
  for (std::int64_t done = 0; done < input.size(0);) {
    const at::Tensor part = input.slice(0, done, done + batch_rows_);
    const std::int64_t rows = part.size(0);
    std::vector<std::int64_t> filler = part.sizes().vec();
    filler[0] = batch_rows_ - rows;
    try {
      const std::vector<at::Tensor> results =
          network_(filler[0] > 0 ? at::cat({part, part.new_zeros(filler)}) : part);
      parts.resize(results.size());
      for (std::size_t i = 0; i < results.size(); ++i)
        parts[i].push_back(results[i].slice(0, 0, rows));
      done += rows;
    } catch (const c10::OutOfMemoryError&) {
      if (batch_rows_ == 1)
        throw InputError("--device", "the GPU has no memory left for a single image",
                         "Free its memory, or leave --device out.");
      batch_rows_ /= 2;
    }
  }
  std::vector<Matrix> outputs(parts.size());
  std::ranges::transform(parts, outputs.begin(),
                         [](const auto& some) { return to_matrix(at::cat(some)); });
  return outputs;
}

}  // namespace faultline::oracle
