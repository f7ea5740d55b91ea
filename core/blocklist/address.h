// IP addresses and ranges of them. A range's text and key are part of the
// stored format.

#ifndef SKETCHD_CORE_BLOCKLIST_ADDRESS_H_
#define SKETCHD_CORE_BLOCKLIST_ADDRESS_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/status.h"
#include "core/sketch/hash.h"

namespace sketchd::blocklist {

using Uint128 = __uint128_t;

struct Address {
  // Dotted decimal, or IPv6 with or without brackets.
  static std::optional<Address> Parse(std::string_view text);

  // The IPv4 address that an IPv4-mapped or NAT64 one stands for. Any other
  // stays as it is.
  Address Unmapped() const;
  // IPv6 has its shortest form, and no brackets.
  std::string Text() const;
  // As the host of a URL.
  std::string Host() const { return is_v6 ? '[' + Text() + ']' : Text(); }
  int bits() const { return is_v6 ? 128 : 32; }

  // The key of the aligned block around it that leaves `span` low bits open.
  // The key's low byte is `span`.
  Hash BlockKey(int span) const;

  std::strong_ordering operator<=>(const Address&) const = default;

  bool is_v6 = false;
  Uint128 number = 0;
};

// The addresses of one family from `first` to `last`, and both of those.
struct AddressRange {
  // Whether `text` is meant as a range, though it may not be a valid one.
  static bool IsMeant(std::string_view text);
  // Takes "192.0.2.0/24", "192.0.2.0/255.255.255.0" and
  // "192.0.2.5 - 192.0.2.9". Bits past a prefix are dropped.
  static absl::StatusOr<AddressRange> Parse(std::string_view text);

  // CIDR if that can say it, and otherwise "first-last".
  std::string Text() const;
  // The low bits that differ within it.
  int span() const;
  // One less than the number of its addresses.
  Uint128 extent() const { return last.number - first.number; }
  bool Has(const Address& address) const {
    return first <= address && address <= last;
  }
  // Whether any part is private, loopback or reserved. The ranges for
  // documentation are not.
  bool TouchesReserved() const;

  std::strong_ordering operator<=>(const AddressRange&) const = default;

  Address first;
  Address last;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_ADDRESS_H_
