#include "core/quota.hpp"

#include <fstream>

#include "core/text.hpp"

namespace faultline {
namespace {

/// Nothing for "max", for -1, and where there is no such file.
std::optional<double> limit_in(const Path& file, int word = 0) {
  std::ifstream in(file);
  std::string text;
  for (int i = 0; i <= word; ++i) in >> text;
  const std::optional<double> value = parse_number(text);
  return value > 0 ? value : std::nullopt;
}

void lower_to(std::optional<double>& least, std::optional<double> limit,
              std::optional<double> unit = 1) {
  if (limit && unit) least = std::min(least.value_or(*limit / *unit), *limit / *unit);
}

}  // namespace

Quota Quota::of_this_process(const Path& root) {
  Quota quota;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "NUMBER:CONTROLLERS:GROUP". Version 2 has one, with no controllers.
  for (std::string number, controllers, name; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, name);) {
    for (Path group = Path(name).relative_path();; group = group.parent_path()) {
      const Path folder = root / "sys/fs/cgroup" / controllers / group;
      lower_to(quota.cores, limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
      lower_to(quota.cores, limit_in(folder / "cpu.cfs_quota_us"),
               limit_in(folder / "cpu.cfs_period_us"));
      for (const char* file : {"memory.max", "memory.limit_in_bytes"})
        lower_to(quota.bytes, limit_in(folder / file));
      if (group.empty()) break;
    }
  }
  return quota;
}

}  // namespace faultline
