#include "cli/block_reader.h"

#include <cerrno>
#include <utility>

namespace sketchd::cli {

absl::StatusOr<std::string_view> BlockReader::Next() {
  SKETCHD_RETURN_IF_ERROR(Refill());
  if (!is_gzip_) {
    is_gzip_ = unread_.starts_with("\x1f\x8b");
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    if (*is_gzip_) inflateInit2(&zlib_, kGzipOnly);
  }
  return *is_gzip_ ? Inflate() : std::exchange(unread_, {});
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
