#ifndef SKETCHD_SERVER_STORE_GATE_H_
#define SKETCHD_SERVER_STORE_GATE_H_

#include <atomic>
#include <cstdint>

namespace sketchd {

// A lock in four bytes for many readers and one writer: only one thread at a
// time may even try to lock it. While that one waits, new readers do too, so
// they cannot starve it.
class Gate {
 public:
  // NOLINTBEGIN(readability-identifier-naming): the standard's names.
  void lock_shared() {
    for (uint32_t state = state_;;) {
      if (state & kShut) {
        state_.wait(state);
        state = state_;
      } else if (state_.compare_exchange_weak(state, state + 1)) {
        return;
      }
    }
  }
  void unlock_shared() {
    if (--state_ == kShut) state_.notify_all();
  }

  bool try_lock() {
    uint32_t open = 0;
    return state_.compare_exchange_strong(open, kShut);
  }
  // Does nothing if the writer already has it.
  void lock() {
    for (uint32_t state = state_ |= kShut; state != kShut; state = state_)
      state_.wait(state);
  }
  void unlock() {
    state_ = 0;
    state_.notify_all();
  }
  // NOLINTEND(readability-identifier-naming)

  bool is_shut() const { return state_ & kShut; }

 private:
  static constexpr uint32_t kShut = uint32_t{1} << 31;

  std::atomic<uint32_t> state_ = 0;  // With the number of readers.
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_STORE_GATE_H_
