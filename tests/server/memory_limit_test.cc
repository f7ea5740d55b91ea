#include "server/store/memory_limit.h"

#include "tests/support/checks.h"

namespace sketchd {
namespace {

TEST(MemoryLimit, IsTheLowestOfTheMachinesAndEachCgroups) {
  const ScratchDir root;
  const auto write = [&](const std::string& path, std::string_view text) {
    create_directories((root / path).parent_path());
    WriteFile(root / path, text);
  };
  EXPECT_GT(MemoryLimit(root / ""), 100'000'000U);
  write("proc/self/cgroup", "0::/services/sketchd\n");
  write("sys/fs/cgroup/services/sketchd/memory.max", "max\n");
  write("sys/fs/cgroup/services/memory.max", "5000\n");
  EXPECT_EQ(MemoryLimit(root / ""), 5'000U);

  // In a container, the path may be the host's while the mount is its own.
  write("proc/self/cgroup", "5:cpu:/x\n4:memory:/docker/abc\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(MemoryLimit(root / ""), 7'000U);
}

}  // namespace
}  // namespace sketchd
