#include "core/blocklist/prefix_set.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <iterator>

namespace sketchd::blocklist {
namespace {

// The values that share their high bits are a bucket: a one for each, then a
// zero.
constexpr uint64_t kBucketsPerMark = 128;
constexpr uint64_t kMaxChunkSize = uint64_t{1} << 26;

uint32_t WordsFor(uint64_t bits) { return (bits + 63) / 64; }

// The place of the set bit that has `rank` others below it.
uint64_t Select(uint64_t word, uint64_t rank) {
  uint64_t place = 0;
#pragma GCC unroll 6
  for (uint64_t width = 32; width > 0; width /= 2) {
    const uint64_t below =
        std::popcount(word >> place & ((uint64_t{1} << width) - 1));
    const uint64_t is_above = -uint64_t{rank >= below};
    rank -= below & is_above;
    place += width & is_above;
  }
  return place;
}

template <class T>
T LoadAt(const uint64_t* words, uint64_t byte) {
  T value;
  std::memcpy(&value, reinterpret_cast<const char*>(words) + byte, sizeof(T));
  return value;
}

// At least 56 bits, from `bit` on.
uint64_t BitsAt(const uint64_t* words, uint64_t bit) {
  return LoadAt<uint64_t>(words, bit / 8) >> bit % 8;
}

}  // namespace

PrefixSet::Chunk::Chunk(uint64_t size, uint64_t bits)
    : size(size), low_bits(std::bit_width((uint64_t{1} << bits) / size) - 1) {
  const uint64_t buckets = uint64_t{1} << (bits - low_bits);
  high_start = WordsFor(size * low_bits);
  index_start = high_start + WordsFor(size + buckets);
  word_count = index_start + WordsFor(32 * (buckets / kBucketsPerMark + 1));
  words = std::make_shared<uint64_t[]>(word_count);
}

PrefixSet::Chunk PrefixSet::Chunk::Of(std::span<const uint64_t> values,
                                      uint64_t bits) {
  if (values.empty()) return {};
  Chunk chunk(values.size(), bits);
  uint64_t* words = chunk.words.get();
  for (uint64_t i = 0; i < values.size(); ++i) {
    const uint64_t low_bit = i * chunk.low_bits;
    const __uint128_t low =
        __uint128_t{values[i] % (uint64_t{1} << chunk.low_bits)}
        << low_bit % 64;
    words[low_bit / 64] |= static_cast<uint64_t>(low);
    words[low_bit / 64 + 1] |= static_cast<uint64_t>(low >> 64);
    const uint64_t high_bit = (values[i] >> chunk.low_bits) + i;
    words[chunk.high_start + high_bit / 64] |= uint64_t{1} << high_bit % 64;
    chunk.digest += Mix(~values[i]);
  }
  uint64_t before = 0;
  for (uint64_t mark = 0;
       (mark * kBucketsPerMark) >> (bits - chunk.low_bits) == 0; ++mark) {
    while (before < values.size() &&
           values[before] >> chunk.low_bits < mark * kBucketsPerMark)
      ++before;
    words[chunk.index_start + mark / 2] |= before << (mark % 2 * 32);
  }
  return chunk;
}

uint64_t PrefixSet::Chunk::Low(uint64_t index) const {
  return BitsAt(words.get(), index * low_bits) &
         ((uint64_t{1} << low_bits) - 1);
}

Prefixes PrefixSet::Chunk::Values() const {
  Prefixes values;
  values.reserve(size);
  for (uint64_t i = high_start; i < index_start; ++i) {
    for (uint64_t word = words[i]; word != 0 && values.size() < size;
         word &= word - 1) {
      const uint64_t bucket =
          64 * (i - high_start) + std::countr_zero(word) - values.size();
      values.push_back(bucket << low_bits | Low(values.size()));
    }
  }
  return values;
}

// Guesses the place of the low bits from the chunk's density.
void PrefixSet::Prefetch(Hash key) const {
  const Chunk& chunk = ChunkOf(key);
  if (chunk.size == 0) return;
  const uint64_t bucket = ValueOf(key) >> chunk.low_bits;
  const uint64_t before = LoadAt<uint32_t>(&chunk.words[chunk.index_start],
                                           bucket / kBucketsPerMark * 4) +
                          (bucket % kBucketsPerMark * chunk.size >>
                           (value_bits() - chunk.low_bits));
  __builtin_prefetch(&chunk.words[chunk.high_start] + (bucket + before) / 64);
  __builtin_prefetch(&chunk.words[0] + before * chunk.low_bits / 64);
}

bool PrefixSet::Contains(Hash key) const {
  const Chunk& chunk = ChunkOf(key);
  if (chunk.size == 0) return false;
  const uint64_t bucket = ValueOf(key) >> chunk.low_bits;
  const uint64_t* high = &chunk.words[chunk.high_start];

  // From the last mark, pass a zero for each bucket before this one.
  uint64_t zeros = bucket % kBucketsPerMark;
  uint64_t place = bucket - zeros +
                   LoadAt<uint32_t>(&chunk.words[chunk.index_start],
                                    bucket / kBucketsPerMark * 4);
  if (zeros > 0) {
    uint64_t word = place / 64;
    uint64_t gaps = ~high[word] >> place % 64 << place % 64;
    for (uint64_t count = 0; (count = std::popcount(gaps)) < zeros;
         gaps = ~high[++word])
      zeros -= count;
    place = 64 * word + Select(gaps, zeros - 1) + 1;
  }

  const uint64_t low = ValueOf(key) & ((uint64_t{1} << chunk.low_bits) - 1);
  for (; (high[place / 64] >> place % 64 & 1) != 0; ++place) {
    if (chunk.Low(place - bucket) == low) return true;
  }
  return false;
}

void PrefixSet::ToggleIn(Chunk& chunk, std::span<const uint64_t> values) const {
  Prefixes toggled;
  std::ranges::set_symmetric_difference(chunk.Values(), values,
                                        std::back_inserter(toggled));
  chunk = Chunk::Of(toggled, value_bits());
}

void PrefixSet::Toggle(std::span<const uint64_t> prefixes) {
  for (auto next = prefixes.begin(); next != prefixes.end();) {
    const uint64_t number = *next >> value_bits();
    Prefixes values;
    for (; next != prefixes.end() && *next >> value_bits() == number; ++next) {
      values.push_back(ValueOf(FirstKeyOf(*next)));
    }
    ToggleIn(chunks_[number], values);
  }
}

void PrefixSet::Toggle(const PrefixSet& other) {
  for (size_t i = 0; i < chunks_.size(); ++i) {
    if (chunks_[i].size == 0) {
      chunks_[i] = other.chunks_[i];
    } else if (other.chunks_[i].size > 0) {
      ToggleIn(chunks_[i], other.chunks_[i].Values());
    }
  }
}

uint64_t PrefixSet::size() const {
  uint64_t size = 0;
  for (const Chunk& chunk : chunks_) size += chunk.size;
  return size;
}

uint64_t PrefixSet::bytes() const {
  uint64_t bytes = sizeof(*this);
  for (const Chunk& chunk : chunks_)
    bytes += chunk.word_count * sizeof(uint64_t);
  return bytes;
}

uint64_t PrefixSet::digest() const {
  uint64_t digest = bits_;
  for (const Chunk& chunk : chunks_) digest = Mix(digest) + chunk.digest;
  return digest;
}

void PrefixSet::Save(Writer& writer) const {
  const auto has_values = [](const Chunk& chunk) { return chunk.size > 0; };
  writer.Put(static_cast<uint64_t>(std::ranges::count_if(chunks_, has_values)));
  for (const Chunk& chunk : chunks_) {
    if (!has_values(chunk)) continue;
    writer.Put(static_cast<uint8_t>(&chunk - chunks_.data()));
    writer.Put(chunk.size);
    writer.Put(
        std::string_view(reinterpret_cast<const char*>(chunk.words.get()),
                         chunk.index_start * sizeof(uint64_t)));
  }
}

// Builds each chunk anew from its values, so a probe can trust the result.
PrefixSet PrefixSet::Load(uint64_t bits, Reader& reader) {
  constexpr std::string_view kImpossible = "the prefixes are impossible";
  PrefixSet set(bits);
  const uint64_t universe = uint64_t{1} << set.value_bits();
  reader.ForEach([&] {
    Chunk& chunk = set.chunks_[reader.Get<uint8_t>()];
    const auto size = reader.Get<uint32_t>();
    const auto bytes = reader.Get<std::string>();
    if (!reader.Expect(size > 0 && size <= std::min({universe, kMaxChunkSize,
                                                     8 * bytes.size()}),
                       kImpossible))
      return;
    const Chunk stored(size, set.value_bits());
    if (!reader.Expect(bytes.size() == stored.index_start * sizeof(uint64_t),
                       kImpossible))
      return;
    std::memcpy(stored.words.get(), bytes.data(), bytes.size());
    const Prefixes values = stored.Values();
    if (reader.Expect(values.size() == size && values.back() < universe &&
                          std::ranges::adjacent_find(
                              values, std::greater_equal()) == values.end(),
                      kImpossible)) {
      chunk = Chunk::Of(values, set.value_bits());
    }
  });
  return set;
}

}  // namespace sketchd::blocklist
