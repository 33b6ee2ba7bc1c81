#include "core/quota.hpp"

#include "tests/support.hpp"

namespace faultline::tests {

TEST_SUITE_BEGIN("core");

TEST_CASE("a container's quota is the least of its control group's and those above it") {
  const Path second = scratch();
  written(second / "proc/self/cgroup", "0::/job/step\n");
  written(second / "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  written(second / "sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  written(second / "sys/fs/cgroup/job/step/memory.max", "1000\n");
  written(second / "sys/fs/cgroup/memory.max", "5000\n");
  CHECK(Quota::of_this_process(second).cores == 2.5);
  CHECK(Quota::of_this_process(second).bytes == 1000);

  const Path first = scratch();
  written(first / "proc/self/cgroup", "4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
  written(first / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  written(first / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  written(first / "sys/fs/cgroup/memory/memory.limit_in_bytes", "2000\n");
  CHECK_FALSE(Quota::of_this_process(first).cores);
  CHECK(Quota::of_this_process(first).bytes == 2000);
}

TEST_SUITE_END();

}  // namespace faultline::tests
