#ifndef SKETCHD_CLI_WHOLE_FILE_H_
#define SKETCHD_CLI_WHOLE_FILE_H_

#include <functional>
#include <string>
#include <string_view>

#include "core/base/text.h"

namespace sketchd::cli {

// "-" is standard input.
absl::StatusOr<std::string> ReadWholeFile(const std::string& path);

// "-" is standard output. An existing file is replaced only by a complete one.
absl::Status WriteWholeFile(const std::string& path, std::string_view bytes);

// The same, with the bytes that `produce` passes on. Only its owner can read a
// new file.
absl::Status WritePrivateFile(
    const std::string& path,
    const std::function<absl::Status(const Consumer&)>& produce);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_WHOLE_FILE_H_
