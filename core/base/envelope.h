// The wrapping of bytes that travel alone: eight that say what they are, a
// version, the contents and a checksum.

#ifndef SKETCHD_CORE_BASE_ENVELOPE_H_
#define SKETCHD_CORE_BASE_ENVELOPE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/base/codec.h"

namespace sketchd {

struct Envelope {
  // `bytes` is about how many `write` will give.
  std::string Seal(size_t bytes,
                   const std::function<void(Writer&)>& write) const;
  // The same bytes, a mebibyte or so at a time.
  void Stream(const Writer::Sink& sink,
              const std::function<void(Writer&)>& write) const;

  // DATA_LOSS if they are something else, cut short, altered or from a later
  // format, or if `read` fails its reader or leaves some over.
  absl::Status Open(std::string_view sealed,
                    const std::function<void(Reader&)>& read) const;

  std::string_view magic;
  uint32_t version;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_ENVELOPE_H_
