#ifndef SKETCHD_SERVER_STORAGE_POSIX_FILE_SYSTEM_H_
#define SKETCHD_SERVER_STORAGE_POSIX_FILE_SYSTEM_H_

#include <memory>

#include "server/storage/file_system.h"

namespace sketchd {

// The real file system. Durably creates `directory` if it is missing, and locks
// it against other processes for as long as the result lives.
absl::StatusOr<std::unique_ptr<FileSystem>> OpenDataDirectory(
    const Path& directory);

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORAGE_POSIX_FILE_SYSTEM_H_
