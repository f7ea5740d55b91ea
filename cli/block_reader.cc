#include "cli/block_reader.h"

#include <archive_entry.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace sketchd::cli {

namespace {

// Finder adds a file of its own beside each.
bool IsContent(archive_entry* entry) {
  const char* path = archive_entry_pathname(entry);
  return archive_entry_filetype(entry) != AE_IFDIR &&
         !(path != nullptr && std::string_view(path).starts_with("__MACOSX/"));
}

}  // namespace

BlockReader::~BlockReader() {
  inflateEnd(&zlib_);
  archive_read_free(archive_);
}

absl::StatusOr<std::string_view> BlockReader::Next() {
  if (!packing_) SKETCHD_RETURN_IF_ERROR(Open());
  if (packing_ == Packing::kGzip) return Inflate();
  if (packing_ == Packing::kOther) return Unpack();
  SKETCHD_RETURN_IF_ERROR(Refill());
  return std::exchange(unread_, {});
}

bool BlockReader::is_packed() const {
  return packing_ == Packing::kGzip ||
         (archive_ != nullptr &&
          (archive_filter_count(archive_) > 1 ||
           archive_format(archive_) == ARCHIVE_FORMAT_ZIP));
}

absl::Status BlockReader::Open() {
  // What it takes to tell the formats apart. A shorter line cannot wait for
  // that.
  constexpr size_t kSignatureBytes = 16;
  for (size_t added = 1; added > 0 && unread_.size() < kSignatureBytes &&
                         !unread_.ends_with('\n');) {
    SKETCHD_ASSIGN_OR_RETURN(added, ReadMore());
  }
  if (unread_.starts_with("\x1f\x8b")) {
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    inflateInit2(&zlib_, kGzipOnly);
    packing_ = Packing::kGzip;
    return absl::OkStatus();
  }
  const bool is_short_line =
      unread_.size() < kSignatureBytes && unread_.ends_with('\n');
  packing_ =
      unread_.empty() || is_short_line ? Packing::kNone : Packing::kOther;
  return packing_ == Packing::kOther ? OpenArchive() : absl::OkStatus();
}

absl::Status BlockReader::OpenArchive() {
  archive_ = archive_read_new();
  archive_read_support_filter_bzip2(archive_);
  archive_read_support_filter_xz(archive_);
  archive_read_support_filter_zstd(archive_);
  archive_read_support_format_zip_streamable(archive_);
  archive_read_support_format_raw(archive_);
  archive_read_support_format_empty(archive_);
  const auto read = [](archive* /*archive*/, void* self,
                       const void** block) -> la_ssize_t {
    auto& reader = *static_cast<BlockReader*>(self);
    reader.read_failure_ = reader.Refill();
    if (!reader.read_failure_.ok()) return ARCHIVE_FATAL;
    *block = reader.unread_.data();
    reader.file_bytes_ += std::ssize(reader.unread_);
    return std::ssize(std::exchange(reader.unread_, {}));
  };

  if (archive_read_open(archive_, this, nullptr, read, nullptr) != ARCHIVE_OK)
    return Damaged();
  const int result = NextFile();
  ended_ = result == ARCHIVE_EOF;
  return result >= ARCHIVE_WARN ? absl::OkStatus() : Damaged();
}

absl::StatusOr<std::string_view> BlockReader::Unpack() {
  while (unpacked_.empty() && !ended_) {
    const void* block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    const int result =
        archive_read_data_block(archive_, &block, &size, &offset);
    ended_ = result == ARCHIVE_EOF;
    if (ended_) {
      SKETCHD_RETURN_IF_ERROR(CheckEnd());
    } else if (result == ARCHIVE_OK) {
      unpacked_ = {static_cast<const char*>(block), size};
    } else {
      return Damaged();
    }
  }
  const std::string_view block = unpacked_.substr(0, kBlockBytes);
  unpacked_.remove_prefix(block.size());
  return block;
}

absl::Status BlockReader::CheckEnd() {
  // libarchive takes what it cannot read after a bzip2 stream for the end.
  if (archive_format(archive_) == ARCHIVE_FORMAT_RAW &&
      archive_filter_bytes(archive_, -1) != file_bytes_)
    return Damaged();
  const int next = NextFile();
  if (next == ARCHIVE_EOF) return absl::OkStatus();
  return next < ARCHIVE_WARN
             ? Damaged()
             : InvalidArgument(
                   "the zip holds more than one file; unpack it first");
}

int BlockReader::NextFile() {
  archive_entry* entry = nullptr;
  int result = ARCHIVE_OK;
  do {
    result = archive_read_next_header(archive_, &entry);
  } while (result == ARCHIVE_OK && !IsContent(entry));
  return result;
}

absl::Status BlockReader::Damaged() const {
  SKETCHD_RETURN_IF_ERROR(read_failure_);
  const char* cause = archive_error_string(archive_);
  return InvalidArgument("the file is unreadable, damaged or cut short{}{}",
                         cause ? ": " : "", cause ? cause : "");
}

absl::Status BlockReader::Refill() {
  return unread_.empty() ? ReadMore().status() : absl::OkStatus();
}

absl::StatusOr<size_t> BlockReader::ReadMore() {
  using Clock = std::chrono::steady_clock;
  // A terminal gives its end only once.
  if (file_ended_) return 0;
  const auto wait =
      std::chrono::ceil<std::chrono::milliseconds>(next_pause_ - Clock::now());
  pollfd input{file_, POLLIN};
  if (on_pause_ &&
      poll(&input, 1, static_cast<int>(std::max<int64_t>(wait.count(), 0))) ==
          0) {
    SKETCHD_RETURN_IF_ERROR(on_pause_());
    next_pause_ = Clock::now() + kPauseEvery;
  }
  const ssize_t added = read(file_, input_.data() + unread_.size(),
                             input_.size() - unread_.size());
  if (added < 0) return absl::ErrnoToStatus(errno, "cannot read");
  file_ended_ = added == 0;
  unread_ = {input_.data(), unread_.size() + added};
  return added;
}

absl::StatusOr<std::string_view> BlockReader::Inflate() {
  zlib_.next_out = reinterpret_cast<Bytef*>(output_.data());
  zlib_.avail_out = output_.size();
  while (zlib_.avail_out > 0) {
    SKETCHD_RETURN_IF_ERROR(Refill());
    if (unread_.empty() && between_members_) break;
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(unread_.data()));
    zlib_.avail_in = unread_.size();
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    unread_.remove_prefix(unread_.size() - zlib_.avail_in);
    if (result == Z_BUF_ERROR)
      return InvalidArgument("the gzip data is cut short");
    if (result != Z_OK && result != Z_STREAM_END) {
      return InvalidArgument(
          "the gzip data is {}",
          between_members_ ? "followed by something else" : "damaged");
    }
    between_members_ = result == Z_STREAM_END;
    if (between_members_) inflateReset(&zlib_);
  }
  return std::string_view(output_.data(), output_.size() - zlib_.avail_out);
}

}  // namespace sketchd::cli
