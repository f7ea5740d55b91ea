#include "proto/wire/names.h"

#include "core/base/text.h"
#include "proto/wire/limits.h"

namespace sketchd::wire {

absl::Status CheckName(std::string_view name) {
  if (name.empty()) return InvalidArgument("a sketch's name is missing");
  if (name.size() > kMaxNameBytes) {
    return InvalidArgument("a name has {} bytes and the limit is {}",
                           name.size(), kMaxNameBytes);
  }
  if (const std::string shown = Printable(name); shown != name) {
    return InvalidArgument("the name \"{}\" is not printable UTF-8", shown);
  }
  return absl::OkStatus();
}

}  // namespace sketchd::wire
