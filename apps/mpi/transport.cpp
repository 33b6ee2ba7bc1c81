#include <mpi.h>

#include <chrono>
#include <numeric>
#include <thread>

#include "core/ranks.hpp"

namespace faultline::apps {
namespace {

/// MPI's own waiting spins, which would take a core from a rank that is still at work.
void wait_for(MPI_Request request) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    if (std::chrono::steady_clock::now() - start > 5ms) std::this_thread::sleep_for(200us);
  }
}

/// MPI ends the whole job on any error of its own, a lost rank included.
class MpiTransport final : public ranks::Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &index_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }
  ~MpiTransport() override { MPI_Finalize(); }
  MpiTransport(const MpiTransport&) = delete;
  MpiTransport& operator=(const MpiTransport&) = delete;

  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] int count() const override { return count_; }

  std::vector<std::string> gather(std::string_view own) override {
    const auto own_size = static_cast<std::int64_t>(own.size());
    std::vector<std::int64_t> wide_sizes(count_);
    MPI_Request request{};
    MPI_Iallgather(&own_size, 1, MPI_INT64_T, wide_sizes.data(), 1, MPI_INT64_T, MPI_COMM_WORLD,
                   &request);
    wait_for(request);
    const std::int64_t total = std::reduce(wide_sizes.begin(), wide_sizes.end());
    if (total > INT32_MAX)
      throw std::length_error("the ranks' messages are past MPI's limit of 2 GiB");
    const std::vector<int> sizes(wide_sizes.begin(), wide_sizes.end());
    std::vector<int> starts(count_);
    std::exclusive_scan(sizes.begin(), sizes.end(), starts.begin(), 0);
    std::string bytes(total, '\0');
    MPI_Allgatherv(own.data(), sizes[index_], MPI_BYTE, bytes.data(), sizes.data(), starts.data(),
                   MPI_BYTE, MPI_COMM_WORLD);
    std::vector<std::string> all(count_);
    for (int rank = 0; rank < count_; ++rank) all[rank] = bytes.substr(starts[rank], sizes[rank]);
    return all;
  }

  void add_up(std::span<float> values) override {
    MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  }

 private:
  int index_ = 0;
  int count_ = 1;
};

}  // namespace
}  // namespace faultline::apps

extern "C" __attribute__((visibility("default"))) faultline::ranks::Transport*
faultline_start_mpi() {
  return new faultline::apps::MpiTransport();
}
