#ifndef SKETCHD_CLI_BLOCK_READER_H_
#define SKETCHD_CLI_BLOCK_READER_H_

#include <archive.h>
#include <zlib.h>

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace sketchd::cli {

// The bytes of a file, out of any gzip, zstd, bzip2, xz or zip. zlib does the
// gzip, because libarchive does not check its checksum, and gzread silently
// drops whatever follows it.
class BlockReader {
 public:
  static constexpr size_t kBlockBytes = 64 << 10;

  explicit BlockReader(FILE* file) : file_(file) {}
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  ~BlockReader();

  // At most kBlockBytes, valid until the next call. Empty at the end.
  absl::StatusOr<std::string_view> Next();

 private:
  absl::Status Refill();
  absl::StatusOr<std::string_view> Inflate();
  absl::Status OpenArchive();
  absl::StatusOr<std::string_view> Unpack();
  // Moves to the archive's next file, and gives libarchive's result.
  int NextFile();
  absl::Status Damaged() const;

  FILE* file_;
  std::string input_ = std::string(kBlockBytes, '\0');
  std::string output_ = std::string(kBlockBytes, '\0');
  std::string_view unread_;
  std::optional<bool> is_gzip_;
  bool between_members_ = false;
  z_stream zlib_{};
  archive* archive_ = nullptr;
  bool ended_ = false;
  int64_t file_bytes_ = 0;  // Read so far.
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_BLOCK_READER_H_
