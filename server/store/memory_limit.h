#ifndef SKETCHD_SERVER_STORE_MEMORY_LIMIT_H_
#define SKETCHD_SERVER_STORE_MEMORY_LIMIT_H_

#include <cstdint>
#include <filesystem>

namespace sketchd {

// The machine's memory, or the lowest limit of this process's cgroup and those
// above it. `root` is where /proc and /sys are.
uint64_t MemoryLimit(const std::filesystem::path& root = "/");

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_MEMORY_LIMIT_H_
