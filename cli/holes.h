#ifndef SKETCHD_CLI_HOLES_H_
#define SKETCHD_CLI_HOLES_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/blocklist/address.h"
#include "core/blocklist/blocklist.h"

namespace sketchd::cli {

// The places that a list's allow rules and exceptions keep open. An export must
// not block them.
class Holes {
 public:
  // The list must outlive it.
  explicit Holes(const Blocklist& list);

  // The allow rules and exceptions, but for those that another rule overrules.
  const blocklist::RuleSet& rules() const { return rules_; }

  // Whether one may lie inside a rule for URLs, a host or a domain.
  bool AreIn(const blocklist::Rule& rule) const;
  // Whether one covers all of `rule`.
  bool Cover(const blocklist::Rule& rule) const;
  // The parts of `range` that have none.
  std::vector<blocklist::AddressRange> Around(
      blocklist::AddressRange range) const;

  // The addresses that count as holes because a page on them is allowed.
  uint64_t opened_addresses() const { return opened_addresses_; }

  // Whether a rule for its host, a domain or a range decides that `url` is
  // blocked.
  bool IsBlockedWithItsHost(std::string_view url) const;

 private:
  void Index(const blocklist::Rule& hole, const blocklist::Url& url);
  void FindOpenAddresses();

  const Blocklist& list_;
  blocklist::RuleSet rules_;
  absl::flat_hash_map<std::string, std::vector<blocklist::Rule>> by_host_;
  absl::flat_hash_set<std::string> domains_above_;
  // In rising order, and apart.
  std::vector<blocklist::AddressRange> addresses_;
  uint64_t opened_addresses_ = 0;
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_HOLES_H_
