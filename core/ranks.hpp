#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

/// The processes of one job. Without `join`, this one is alone. Every rank must make the same
/// calls of `gather`, and of what is built on it, in the same order and from one thread.
namespace faultline::ranks {

/// How messages travel.
class Transport {
 public:
  virtual ~Transport() = default;
  [[nodiscard]] virtual int index() const = 0;
  [[nodiscard]] virtual int count() const = 0;
  virtual std::vector<std::string> gather(std::string_view own) = 0;
  virtual void add_up(std::span<float> values) = 0;
};

/// Another rank's error, which ends the job.
struct Failure : std::runtime_error {
  Failure(const std::string& message, int exit_status)
      : std::runtime_error(message), status(exit_status) {}
  int status;
};

void join(std::unique_ptr<Transport> transport);
void leave();

int index();
int count();
/// The first rank alone prints, and writes files.
inline bool is_first() { return index() == 0; }

/// Every rank's bytes, in order. Throws `Failure` when another rank has failed.
std::vector<std::string> gather(std::string_view own);
inline void wait_for_all() { gather(""); }
/// Every rank's values, in order.
template <class Value>
std::vector<Value> gather_values(const std::vector<Value>& own) {
  std::string bytes;
  for (const std::string& part : gather(bytes_of_values(own))) bytes += part;
  return values_in<Value>(bytes);
}

struct Peers {
  int count = 0;
  int turn = 0;  ///< This rank's place among them.
};

/// The ranks that give the same bytes as this one.
Peers peers(const std::string& own);

double greatest(double own);
/// So that a choice which goes by the clock is the same on all ranks.
bool as_on_first(bool own);
void average(std::span<float> values);

/// Stands in for this rank's next `gather`, so that the others do not wait for ever.
void announce(const Failure& failure);

/// A signal handler may call it.
void request_stop();
/// With several ranks it changes only in `gather`, so all of them see it at the same point.
bool is_stopping();

}  // namespace faultline::ranks
