// The protobuf messages of Safe Browsing v5 that a server sends.

#ifndef SKETCHD_SERVER_SAFE_BROWSING_MESSAGES_H_
#define SKETCHD_SERVER_SAFE_BROWSING_MESSAGES_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "server/safe_browsing/hash_index.h"

namespace sketchd::safe_browsing {

// With the protocol's numbers.
enum class Threat : uint8_t {
  kMalware = 1,
  kSocialEngineering = 2,
  kUnwantedSoftware = 3,
  kHarmfulApplication = 4,
};

// Of the hash list with that name. INVALID_ARGUMENT unless it can be published.
absl::StatusOr<Threat> ThreatOf(std::string_view name);

// An update to a client's copy of a hash list. Its numbers must rise.
struct HashList {
  std::string_view name;
  std::string_view version;
  bool is_partial = false;
  std::span<const Prefix> additions;
  std::span<const uint32_t> removals;  // Places in the client's copy.
  std::optional<FullHash> checksum;
};

std::string WriteHashList(const HashList& list);
// What goes before each list in a BatchGetHashListsResponse.
std::string WriteBatchHeader(size_t list_bytes);

using Threats = std::map<FullHash, std::set<Threat>>;
// A SearchHashesResponse.
std::string WriteSearchResponse(const Threats& threats);

}  // namespace sketchd::safe_browsing

#endif  // SKETCHD_SERVER_SAFE_BROWSING_MESSAGES_H_
