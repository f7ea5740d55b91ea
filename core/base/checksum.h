#ifndef SKETCHD_CORE_BASE_CHECKSUM_H_
#define SKETCHD_CORE_BASE_CHECKSUM_H_

#include <cstdint>
#include <memory>
#include <string_view>

struct XXH3_state_s;  // NOLINT(readability-identifier-naming)

namespace sketchd {

// XXH3-64 of `bytes`. Part of every stored format, so it can never change.
uint64_t Checksum(std::string_view bytes, uint64_t seed = 0);

// The same, of bytes that come in pieces.
class RunningChecksum {
 public:
  RunningChecksum();

  void Add(std::string_view piece);
  uint64_t value() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_BASE_CHECKSUM_H_
