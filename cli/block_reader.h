#ifndef SKETCHD_CLI_BLOCK_READER_H_
#define SKETCHD_CLI_BLOCK_READER_H_

#include <zlib.h>

#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"

namespace sketchd::cli {

// The bytes of a file, decompressed if it starts as gzip does. Not gzread,
// which silently drops whatever follows the gzip data.
class BlockReader {
 public:
  static constexpr size_t kBlockBytes = 64 << 10;

  explicit BlockReader(FILE* file) : file_(file) {}
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  ~BlockReader() { inflateEnd(&zlib_); }

  // At most kBlockBytes, valid until the next call. Empty at the end.
  absl::StatusOr<std::string_view> Next();

 private:
  absl::Status Refill();
  absl::StatusOr<std::string_view> Inflate();

  FILE* file_;
  std::string input_ = std::string(kBlockBytes, '\0');
  std::string output_ = std::string(kBlockBytes, '\0');
  std::string_view unread_;
  std::optional<bool> is_gzip_;
  bool between_members_ = false;
  z_stream zlib_{};
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_BLOCK_READER_H_
