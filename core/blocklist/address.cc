#include "core/blocklist/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <format>
#include <ranges>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/blocklist/characters.h"

namespace sketchd::blocklist {
namespace {

constexpr Characters kNumberCharacters("09", ".");

Uint128 LowBits(int count) {
  return count == 0 ? 0 : ~Uint128{0} >> (128 - count);
}

int BitWidth(Uint128 number) {
  const auto high = static_cast<uint64_t>(number >> 64);
  return high != 0 ? 64 + std::bit_width(high)
                   : std::bit_width(static_cast<uint64_t>(number));
}

// What stands on each side of a range's slash or dash.
struct Sides {
  std::string_view left;
  std::string_view right;
  bool is_prefix = false;
};

std::optional<Sides> SidesOf(std::string_view text) {
  for (const std::string_view mark : {"/", "-", "\u2013"}) {
    if (const size_t place = text.find(mark); place != text.npos)
      return Sides{Trim(text.substr(0, place)),
                   Trim(text.substr(place + mark.size())), mark == "/"};
  }
  return std::nullopt;
}

// The low bits that a prefix length or a netmask leaves open.
std::optional<int> SpanOf(std::string_view text, const Address& address) {
  if (const std::optional<Address> mask = Address::Parse(text)) {
    const Uint128 open = mask->number ^ LowBits(mask->bits());
    if (mask->is_v6 != address.is_v6 || open != LowBits(BitWidth(open)))
      return std::nullopt;
    return BitWidth(open);
  }
  uint8_t length = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), length);
  if (error != std::errc() || end != text.end() || length > address.bits())
    return std::nullopt;
  return address.bits() - length;
}

}  // namespace

std::optional<Address> Address::Parse(std::string_view text) {
  Address address{.is_v6 = text.contains(':')};
  if (address.is_v6 && text.starts_with('[') && text.ends_with(']'))
    text = text.substr(1, text.size() - 2);
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  std::array<uint8_t, sizeof(in6_addr)> bytes{};
  if (text.size() >= terminated.size() || text.contains('\0'))
    return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  if (inet_pton(address.is_v6 ? AF_INET6 : AF_INET, terminated.data(),
                bytes.data()) != 1)
    return std::nullopt;
  for (int i = 0; i < address.bits() / 8; ++i)
    address.number = address.number << 8 | bytes[i];
  return address;
}

Address Address::Unmapped() const {
  constexpr Uint128 kMapped = 0xffff;
  constexpr Uint128 kNat64 = Uint128{0x64ff9b} << 64;
  if (number >> 32 != kMapped && number >> 32 != kNat64) return *this;
  return {false, number & LowBits(32)};
}

std::string Address::Text() const {
  std::array<uint8_t, sizeof(in6_addr)> bytes{};
  for (int i = 0; i < bits() / 8; ++i)
    bytes[i] = static_cast<uint8_t>(number >> (bits() - 8 - 8 * i));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(is_v6 ? AF_INET6 : AF_INET, bytes.data(), text.data(),
                   text.size());
}

Hash Address::BlockKey(int span) const {
  const Uint128 start = number & ~LowBits(span);
  const Hash high =
      Mix(static_cast<uint64_t>(start >> 64) + Mix(2 * span + is_v6));
  return Mix(high + static_cast<uint64_t>(start)) >> 8 << 8 | span;
}

bool AddressRange::IsMeant(std::string_view text) {
  // This is asked of every entry of a feed, and most fail at once.
  constexpr Characters kStart("09afAF", "[]:.");
  const std::string_view start = text.substr(0, kStart.Span(text));
  const bool is_v4 = kNumberCharacters.HasAll(start);
  if (is_v4 ? std::ranges::count(start, '.') != 3 : !Address::Parse(start))
    return false;
  const std::optional<Sides> sides = SidesOf(text);
  if (!sides || sides->left != start || sides->right.empty()) return false;
  if (Address::Parse(sides->right)) return true;
  if (!sides->is_prefix)
    return (is_v4 ? kNumberCharacters : kStart).HasAll(sides->right);
  // A longer number is a path, and so is one that goes on as a file's name
  // does.
  constexpr Characters kFileNameCharacters("azAZ", "/?.-_%~=&");
  const size_t digits = kDigits.Span(sides->right);
  const std::string_view rest = sides->right.substr(digits);
  return digits > 0 && digits <= (is_v4 ? 2 : 3) &&
         (rest.empty() || rest == "." || !kFileNameCharacters.Has(rest[0]));
}

absl::StatusOr<AddressRange> AddressRange::Parse(std::string_view text) {
  const std::optional<Sides> sides = SidesOf(text);
  std::optional<Address> first = Address::Parse(sides ? sides->left : text);
  std::optional<Address> last =
      sides && !sides->is_prefix ? Address::Parse(sides->right) : first;
  if (!first || !last)
    return InvalidArgument(
        "not a range such as 192.0.2.0/24 or 192.0.2.5-192.0.2.9");
  if (sides && sides->is_prefix) {
    const std::optional<int> span = SpanOf(sides->right, *first);
    if (!span && !kNumberCharacters.HasAll(sides->right))
      return InvalidArgument("a range with something after its prefix");
    if (!span)
      return InvalidArgument("a range whose prefix is not from /0 to /{}",
                             first->bits());
    first->number &= ~LowBits(*span);
    last->number |= LowBits(*span);
  }
  const AddressRange range{first->Unmapped(), last->Unmapped()};
  if (range.first.is_v6 != range.last.is_v6)
    return InvalidArgument("a range that mixes IPv4 and IPv6");
  if (range.first > range.last)
    return InvalidArgument("a range that ends before it starts");
  return range;
}

int AddressRange::span() const { return BitWidth(first.number ^ last.number); }

std::string AddressRange::Text() const {
  return extent() == LowBits(span())
             ? std::format("{}/{}", first.Text(), first.bits() - span())
             : std::format("{}-{}", first.Text(), last.Text());
}

bool AddressRange::TouchesReserved() const {
  // From IANA's registries of special-purpose addresses. Public IPv6 is all in
  // 2000::/3.
  static const auto& reserved = *new auto(
      std::array{"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8",
                 "169.254.0.0/16", "172.16.0.0/12", "192.0.0.0/24",
                 "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15",
                 "224.0.0.0/3", "::/3", "2001:2::/48", "4000::/2", "8000::/1"} |
      std::views::transform([](const char* text) { return *Parse(text); }) |
      std::ranges::to<std::vector>());
  return std::ranges::any_of(reserved, [&](const AddressRange& other) {
    return first <= other.last && other.first <= last;
  });
}

}  // namespace sketchd::blocklist
