#include "cli/whole_file.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>

#include "core/base/text.h"

namespace sketchd::cli {
namespace {

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;

absl::Status Cannot(std::string_view verb, const std::string& path) {
  const int error = errno;
  return absl::ErrnoToStatus(
      error, fmt::format("cannot {} {}", verb, Printable(path)));
}

bool WriteAll(const Stream& file, std::string_view bytes) {
  return file &&
         std::fwrite(bytes.data(), 1, bytes.size(), file.get()) ==
             bytes.size() &&
         std::fflush(file.get()) == 0;
}

Stream Open(const std::string& path, FILE* standard, const char* mode) {
  if (path == "-") return {standard, [](FILE*) { return 0; }};
  return {std::fopen(path.c_str(), mode), std::fclose};
}

}  // namespace

absl::StatusOr<std::string> ReadWholeFile(const std::string& path) {
  const Stream file = Open(path, stdin, "rb");
  if (!file) return Cannot("open", path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (const size_t got =
             std::fread(block.data(), 1, block.size(), file.get())) {
    bytes.append(block.data(), got);
  }
  if (std::ferror(file.get()) != 0) return Cannot("read", path);
  return bytes;
}

absl::Status WriteWholeFile(const std::string& path, std::string_view bytes) {
  std::error_code ignored;
  const auto existing = std::filesystem::symlink_status(path, ignored);
  // A pipe, a device or a link must be written through, not replaced.
  if (path == "-" || (exists(existing) && !is_regular_file(existing))) {
    return WriteAll(Open(path, stdout, "wb"), bytes) ? absl::OkStatus()
                                                     : Cannot("write", path);
  }
  const std::string draft = fmt::format("{}.{}.draft", path, getpid());
  const Stream file = Open(draft, nullptr, "wbx");
  if (WriteAll(file, bytes) && fsync(fileno(file.get())) == 0 &&
      std::rename(draft.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const absl::Status failure = Cannot("write", path);
  if (file) std::remove(draft.c_str());
  return failure;
}

}  // namespace sketchd::cli
