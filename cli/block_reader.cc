#include "cli/block_reader.h"

#include <archive_entry.h>

#include <cerrno>
#include <utility>

namespace sketchd::cli {

BlockReader::~BlockReader() {
  inflateEnd(&zlib_);
  archive_read_free(archive_);
}

absl::StatusOr<std::string_view> BlockReader::Next() {
  if (!is_gzip_) {
    SKETCHD_RETURN_IF_ERROR(Refill());
    if (unread_.empty()) return unread_;
    is_gzip_ = unread_.starts_with("\x1f\x8b");
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    if (*is_gzip_) {
      inflateInit2(&zlib_, kGzipOnly);
    } else {
      SKETCHD_RETURN_IF_ERROR(OpenArchive());
    }
  }
  return *is_gzip_ ? Inflate() : Unpack();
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
    if (!reader.Refill().ok()) return ARCHIVE_FATAL;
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
  if (ended_) return std::string_view();
  const la_ssize_t size =
      archive_read_data(archive_, output_.data(), output_.size());
  if (size < 0) return Damaged();
  ended_ = size == 0;
  // libarchive takes what it cannot read after a bzip2 stream for the end.
  if (ended_ && archive_format(archive_) == ARCHIVE_FORMAT_RAW &&
      archive_filter_bytes(archive_, -1) != file_bytes_)
    return Damaged();

  const int next = ended_ ? NextFile() : ARCHIVE_EOF;
  if (next == ARCHIVE_EOF) return std::string_view(output_.data(), size);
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
  } while (result == ARCHIVE_OK && archive_entry_filetype(entry) == AE_IFDIR);
  return result;
}

absl::Status BlockReader::Damaged() const {
  const char* cause = archive_error_string(archive_);
  return InvalidArgument("the file is unreadable, damaged or cut short{}{}",
                         cause ? ": " : "", cause ? cause : "");
}

absl::Status BlockReader::Refill() {
  if (!unread_.empty()) return absl::OkStatus();
  unread_ = {input_.data(), std::fread(input_.data(), 1, input_.size(), file_)};
  return std::ferror(file_) == 0 ? absl::OkStatus()
                                 : absl::ErrnoToStatus(errno, "cannot read");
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
