// The set of the first `bits` bits of some keys. Ten million prefixes of 40
// bits take 18.7 bits each.
//
// A prefix's top byte picks one of 256 chunks, which never change and which
// copies share, so a small change is cheap. A chunk is in Elias-Fano form
// (Vigna, "Quasi-Succinct Indices"): the low bits of its sorted values side by
// side, and their high bits as counts in unary.

#ifndef SKETCHD_CORE_BLOCKLIST_PREFIX_SET_H_
#define SKETCHD_CORE_BLOCKLIST_PREFIX_SET_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/codec.h"
#include "core/sketch/hash.h"

namespace sketchd::blocklist {

using Prefixes = std::vector<uint64_t>;

class PrefixSet {
 public:
  static constexpr uint64_t kMinBits = 12;
  static constexpr uint64_t kMaxBits = 56;

  explicit PrefixSet(uint64_t bits) : bits_(bits) {}

  uint64_t PrefixOf(Hash key) const { return key >> (64 - bits_); }
  Hash FirstKeyOf(uint64_t prefix) const { return prefix << (64 - bits_); }

  void Prefetch(Hash key) const;
  bool Contains(Hash key) const;

  // Removes those that it has and adds the others. They must be in rising
  // order.
  void Toggle(std::span<const uint64_t> prefixes);
  // The same for a set of equal bits.
  void Toggle(const PrefixSet& other);

  uint64_t bits() const { return bits_; }
  uint64_t size() const;
  uint64_t bytes() const;
  // Equal for equal sets.
  uint64_t digest() const;

  void Save(Writer& writer) const;
  static PrefixSet Load(uint64_t bits, Reader& reader);

 private:
  static constexpr uint64_t kChunkBits = 8;

  struct Chunk {
    Chunk() = default;
    // With room for `size` values of `bits` bits, and none in it yet.
    Chunk(uint64_t size, uint64_t bits);
    static Chunk Of(std::span<const uint64_t> values, uint64_t bits);

    uint64_t Low(uint64_t index) const;
    Prefixes Values() const;

    // The low bits, then the high bits, then where every 128th count starts.
    std::shared_ptr<uint64_t[]> words;
    uint32_t size = 0;
    uint32_t low_bits = 0;
    uint32_t high_start = 0;
    uint32_t index_start = 0;
    uint32_t word_count = 0;
    uint64_t digest = 0;
  };

  uint64_t value_bits() const { return bits_ - kChunkBits; }
  const Chunk& ChunkOf(Hash key) const {
    return chunks_[key >> (64 - kChunkBits)];
  }
  uint64_t ValueOf(Hash key) const {
    return PrefixOf(key << kChunkBits) >> kChunkBits;
  }
  void ToggleIn(Chunk& chunk, std::span<const uint64_t> values) const;

  uint64_t bits_;
  std::array<Chunk, 1 << kChunkBits> chunks_;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_PREFIX_SET_H_
