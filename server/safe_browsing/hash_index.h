#ifndef SKETCHD_SERVER_SAFE_BROWSING_HASH_INDEX_H_
#define SKETCHD_SERVER_SAFE_BROWSING_HASH_INDEX_H_

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/blocklist/blocklist.h"
#include "server/safe_browsing/expressions.h"

namespace sketchd::safe_browsing {

using FullHash = std::array<char, 32>;
// The first four bytes of one, with the first as the highest.
using Prefix = uint32_t;
using Counts = std::array<uint64_t, kFates>;

FullHash Sha256(std::string_view bytes);
// `bytes` must have at least four.
Prefix PrefixOf(std::string_view bytes);

// Finds the hashes of one set of rules by their prefixes. It keeps 8 bytes for
// each, and works the whole hash out from the rule when that is asked for.
class HashIndex {
 public:
  // `rules` are one of the list's sources, or the operator's blocked ones.
  HashIndex(const Blocklist& list, const blocklist::RuleSet& rules,
            HostRules host_rules);

  // Whether it is what the constructor would make of those.
  bool IsOf(const Blocklist& list, const blocklist::RuleSet& rules) const;

  // Appends the hashes that start with `prefix`.
  void Find(Prefix prefix, std::vector<FullHash>& hashes) const;
  // Appends its prefixes in rising order, with any repeats.
  void AppendPrefixes(std::vector<Prefix>& prefixes) const;

  const Counts& counts() const { return counts_; }
  // The allow rules and exceptions that lie inside one of its rules.
  uint64_t ignored_exceptions() const { return ignored_exceptions_; }
  uint64_t size() const { return entries_.size(); }
  // Without the rules, which it shares with the list.
  uint64_t bytes() const { return entries_.capacity() * sizeof(uint64_t); }

 private:
  void CountIgnoredExceptions(const Blocklist& list);

  blocklist::RuleSet rules_;
  blocklist::RuleSet allowed_;
  blocklist::RuleSet held_back_;
  HostRules host_rules_;
  // In rising order. Each is a prefix above the offset of its rule.
  std::vector<uint64_t> entries_;
  Counts counts_{};
  uint64_t ignored_exceptions_ = 0;
};

}  // namespace sketchd::safe_browsing

#endif  // SKETCHD_SERVER_SAFE_BROWSING_HASH_INDEX_H_
