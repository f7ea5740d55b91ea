#include "server/safe_browsing/messages.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <protozero/pbf_writer.hpp>
#include <ranges>
#include <utility>

namespace sketchd::safe_browsing {
namespace {

using protozero::pbf_writer;

// Firefox refuses a fifth update within an hour, so a shorter wait would only
// leave a longer gap.
constexpr std::chrono::minutes kUpdateWait{15};
constexpr std::chrono::minutes kSearchCacheTime{5};

constexpr int kMinRiceBits = 3;
constexpr int kMaxRiceBits = 30;

// The bits that the gaps between the numbers take with this parameter.
uint64_t RiceSize(std::span<const uint32_t> numbers, int low_bits) {
  uint64_t size = (numbers.size() - 1) * (low_bits + 1);
  for (size_t i = 1; i < numbers.size(); ++i)
    size += (numbers[i] - numbers[i - 1]) >> low_bits;
  return size;
}

// The size has one least value, near the width of the mean gap.
int BestRiceBits(std::span<const uint32_t> numbers) {
  const auto mean_gap = (numbers.back() - numbers.front()) / numbers.size();
  const int guess = std::clamp<int>(std::bit_width(mean_gap) - 1,
                                    kMinRiceBits + 1, kMaxRiceBits - 1);
  return std::ranges::min({guess - 1, guess, guess + 1}, {},
                          [&](int bits) { return RiceSize(numbers, bits); });
}

// Each gap is its high bits as a count of ones, a zero, and then its low bits.
// Bytes fill from their lowest bit.
std::string RiceCode(std::span<const uint32_t> numbers, int low_bits) {
  std::string code;
  code.reserve(RiceSize(numbers, low_bits) / 8 + 1);
  uint64_t pending = 0;
  int count = 0;
  const auto put = [&](uint64_t bits, int width) {
    pending |= bits << count;
    for (count += width; count >= 8; count -= 8, pending >>= 8)
      code.push_back(static_cast<char>(pending));
  };
  for (size_t i = 1; i < numbers.size(); ++i) {
    const uint32_t gap = numbers[i] - numbers[i - 1];
    for (uint32_t ones = gap >> low_bits; ones > 0; --ones) put(1, 1);
    put(gap % (uint64_t{1} << low_bits) * 2, low_bits + 1);
  }
  put(0, 7);
  return code;
}

// A RiceDeltaEncoded32Bit, unless there are no numbers.
void AddRiceCoded(pbf_writer& parent, uint32_t field,
                  std::span<const uint32_t> numbers) {
  if (numbers.empty()) return;
  enum : uint8_t { kFirstValue = 1, kParameter, kEntriesCount, kEncodedData };
  const int low_bits = BestRiceBits(numbers);
  pbf_writer message(parent, field);
  message.add_uint32(kFirstValue, numbers.front());
  message.add_int32(kParameter, low_bits);
  message.add_uint32(kEntriesCount, numbers.size() - 1);
  message.add_bytes(kEncodedData, RiceCode(numbers, low_bits));
}

void AddDuration(pbf_writer& parent, uint32_t field,
                 std::chrono::seconds time) {
  pbf_writer(parent, field).add_int64(1, time.count());
}

}  // namespace

absl::StatusOr<Threat> ThreatOf(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, Threat>, 5> kLists = {
      {{"se-4b", Threat::kSocialEngineering},
       {"mw-4b", Threat::kMalware},
       {"uws-4b", Threat::kUnwantedSoftware},
       {"uwsa-4b", Threat::kUnwantedSoftware},
       {"pha-4b", Threat::kHarmfulApplication}}};
  for (const auto& [known, threat] : kLists) {
    if (known == name) return threat;
  }
  return InvalidArgument("browsers ask for no list named {}; use one of {}",
                         Quoted(name), Joined(kLists | std::views::keys, ", "));
}

std::string WriteHashList(const HashList& list) {
  enum : uint8_t {
    kName = 1,
    kVersion,
    kPartialUpdate,
    kAdditionsFourBytes,
    kRemovals,
    kMinimumWait,
    kChecksum
  };
  std::string bytes;
  pbf_writer message(bytes);
  message.add_string(kName, list.name.data(), list.name.size());
  message.add_bytes(kVersion, list.version.data(), list.version.size());
  message.add_bool(kPartialUpdate, list.is_partial);
  AddRiceCoded(message, kAdditionsFourBytes, list.additions);
  AddRiceCoded(message, kRemovals, list.removals);
  AddDuration(message, kMinimumWait, kUpdateWait);
  if (list.checksum)
    message.add_bytes(kChecksum, list.checksum->data(), list.checksum->size());
  bytes.shrink_to_fit();
  return bytes;
}

std::string WriteBatchHeader(size_t list_bytes) {
  std::string header = "\x0a";  // Field 1, with a length.
  protozero::add_varint_to_buffer(&header, list_bytes);
  return header;
}

std::string WriteSearchResponse(const Threats& threats) {
  enum : uint8_t { kFullHashes = 1, kCacheDuration };
  enum : uint8_t { kFullHash = 1, kDetails };
  std::string bytes;
  pbf_writer response(bytes);
  for (const auto& [hash, types] : threats) {
    pbf_writer found(response, kFullHashes);
    found.add_bytes(kFullHash, hash.data(), hash.size());
    for (const Threat type : types)
      pbf_writer(found, kDetails).add_enum(1, std::to_underlying(type));
  }
  AddDuration(response, kCacheDuration, kSearchCacheTime);
  return bytes;
}

}  // namespace sketchd::safe_browsing
