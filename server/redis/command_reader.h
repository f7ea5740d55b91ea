#ifndef SKETCHD_SERVER_REDIS_COMMAND_READER_H_
#define SKETCHD_SERVER_REDIS_COMMAND_READER_H_

#include <span>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "proto/wire/limits.h"

namespace sketchd::redis {

using Arguments = std::span<const std::string_view>;

// Takes commands from a connection's bytes: arrays of bulk strings, or lines of
// words. However the bytes are split, it goes through each at most twice.
class CommandReader {
 public:
  struct Limits {
    size_t bytes = wire::kMaxMessageBytes;
    size_t words = 2 * wire::kMaxItems + 16;  // Each item may have a weight.
  };

  // Reads the command that starts `input`, and gives its length. 0 means that
  // it is not all there; call again with the same bytes and more. After an
  // error, nothing further can be read.
  absl::StatusOr<size_t> Read(std::string_view input, Limits limits);

  // Those of the last command, which may have none. They point into its input.
  Arguments words() const { return words_; }

  size_t bytes() const { return words_.capacity() * sizeof(words_[0]); }
  void Shrink() { words_ = std::vector<std::string_view>(); }

 private:
  absl::StatusOr<size_t> ReadArray(std::string_view input, Limits limits);
  absl::StatusOr<size_t> ReadLine(std::string_view input, Limits limits);

  std::vector<std::string_view> words_;
  // How far it got in a command that was not all there.
  size_t checked_ = 0;
  size_t words_left_ = 0;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_COMMAND_READER_H_
