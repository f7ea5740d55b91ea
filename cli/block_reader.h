#ifndef SKETCHD_CLI_BLOCK_READER_H_
#define SKETCHD_CLI_BLOCK_READER_H_

#include <archive.h>
#include <zlib.h>

#include <chrono>
#include <functional>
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

  // While a pipe keeps it waiting, it calls `on_pause`, if set, within a tenth
  // of a second.
  BlockReader(int file, std::function<absl::Status()> on_pause)
      : file_(file), on_pause_(std::move(on_pause)) {}
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;
  ~BlockReader();

  // At most kBlockBytes, valid until the next call. Empty at the end.
  absl::StatusOr<std::string_view> Next();
  // After the first Next.
  bool is_packed() const;

 private:
  static constexpr std::chrono::milliseconds kPauseEvery{100};
  enum class Packing { kNone, kGzip, kOther };

  absl::Status Open();
  absl::Status Refill();
  // Returns how many bytes it added to `unread_`.
  absl::StatusOr<size_t> ReadMore();
  absl::StatusOr<std::string_view> Inflate();
  absl::Status OpenArchive();
  absl::StatusOr<std::string_view> Unpack();
  absl::Status CheckEnd();
  // Moves to the archive's next file, and gives libarchive's result.
  int NextFile();
  absl::Status Damaged() const;

  const int file_;
  const std::function<absl::Status()> on_pause_;
  std::chrono::steady_clock::time_point next_pause_ =
      std::chrono::steady_clock::now() + kPauseEvery;
  absl::Status read_failure_;  // Under libarchive.
  std::string input_ = std::string(kBlockBytes, '\0');
  std::string output_ = std::string(kBlockBytes, '\0');
  std::string_view unread_;
  std::string_view unpacked_;
  std::optional<Packing> packing_;
  bool between_members_ = false;
  z_stream zlib_{};
  archive* archive_ = nullptr;
  bool file_ended_ = false;
  bool ended_ = false;      // Of what the archive holds.
  int64_t file_bytes_ = 0;  // Read so far.
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_BLOCK_READER_H_
