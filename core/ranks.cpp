#include "core/ranks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

namespace faultline::ranks {
namespace {

/// The first byte of each message is one of these, or else the exit status of a failure.
constexpr char kWorking = 'w';
constexpr char kStopping = 's';

std::unique_ptr<Transport> joined;
std::atomic<bool> stop_requested = false;
bool stop_agreed = false;
bool has_failed = false;

}  // namespace

void join(std::unique_ptr<Transport> transport) { joined = std::move(transport); }
void leave() { joined.reset(); }
int index() { return joined ? joined->index() : 0; }
int count() { return joined ? joined->count() : 1; }

std::vector<std::string> gather(std::string_view own) {
  if (count() == 1) return {std::string(own)};
  std::vector<std::string> all =
      joined->gather((stop_requested ? kStopping : kWorking) + std::string(own));
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    const char state = all[rank].at(0);
    all[rank].erase(0, 1);
    stop_agreed |= state == kStopping;
    if (state == kWorking || state == kStopping) continue;
    has_failed = true;
    throw Failure(fmt::format("on rank {}: {}", rank, all[rank]), state);
  }
  return all;
}

Peers peers(const std::string& own) {
  const std::vector<std::string> all = gather(own);
  return {static_cast<int>(std::ranges::count(all, own)),
          static_cast<int>(std::count(all.begin(), all.begin() + index(), own))};
}

double greatest(double own) {
  if (count() == 1) return own;
  for (const std::string& bytes : gather({reinterpret_cast<const char*>(&own), sizeof own})) {
    double other = 0;
    bytes.copy(reinterpret_cast<char*>(&other), sizeof other);
    own = std::max(own, other);
  }
  return own;
}

bool as_on_first(bool own) { return !gather(own ? "yes" : "")[0].empty(); }

void average(std::span<float> values) {
  if (count() == 1) return;
  wait_for_all();  // A rank that has failed would never come to the sum.
  joined->add_up(values);
  const float share = 1 / static_cast<float>(count());
  for (float& value : values) value *= share;
}

void announce(const Failure& failure) {
  if (count() == 1 || has_failed) return;
  has_failed = true;
  joined->gather(static_cast<char>(failure.status) + std::string(failure.what()));
}

void request_stop() { stop_requested = true; }
bool is_stopping() { return count() == 1 ? stop_requested.load() : stop_agreed; }

}  // namespace faultline::ranks
