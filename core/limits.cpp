#include "core/limits.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/quota.hpp"

namespace faultline::limits {

std::size_t checked_bytes(std::span<const std::size_t> shape, std::size_t element_bytes,
                          const std::string& file) {
  static const double allowed = std::min(
      {static_cast<double>(kArrayBytes), Quota::of_this_process().bytes.value_or(kArrayBytes),
       static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE))});
  // Zeros count as one, so that an empty array cannot smuggle in a huge dimension.
  double extent = std::max(1.0, static_cast<double>(element_bytes));
  std::size_t bytes = element_bytes;
  for (const std::size_t size : shape) {
    extent *= std::max(1.0, static_cast<double>(size));
    bytes *= size;
  }
  if (shape.size() > kRank || extent > allowed) {
    throw InputError(file,
                     fmt::format("an array of shape [{}] is past the limit of {} dimensions and "
                                 "{:.3g} GiB",
                                 fmt::join(shape.first(std::min(shape.size(), kRank + 1)), ", "),
                                 kRank, allowed / (1 << 30)),
                     "Save a smaller part of it, or copy the file again if it is damaged.");
  }
  return bytes;
}

}  // namespace faultline::limits
