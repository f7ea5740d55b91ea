#include "server/safe_browsing/hash_index.h"

#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>

#include "core/base/sort.h"
#include "core/blocklist/covers.h"
#include "core/blocklist/lifts.h"

namespace sketchd::safe_browsing {

using blocklist::Own;
using blocklist::Rule;
using blocklist::RuleSet;

FullHash Sha256(std::string_view bytes) {
  // Setting these up takes longer than hashing a URL does.
  static const EVP_MD* const algorithm =
      EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>
      context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  FullHash hash{};
  EVP_DigestInit_ex2(context.get(), algorithm, nullptr);
  EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  EVP_DigestFinal_ex(context.get(), reinterpret_cast<uint8_t*>(hash.data()),
                     nullptr);
  return hash;
}

Prefix PrefixOf(std::string_view bytes) {
  Prefix prefix = 0;
  std::memcpy(&prefix, bytes.data(), sizeof(prefix));
  return std::byteswap(prefix);
}

HashIndex::HashIndex(const Blocklist& list, const RuleSet& rules,
                     HostRules host_rules)
    : rules_(rules),
      allowed_(list.own(Own::kAllowed)),
      held_back_(list.held_back()),
      host_rules_(host_rules) {
  const bool is_source = !rules.IsCopyOf(list.own(Own::kBlocked));
  blocklist::Lifts lifts(list, rules);
  entries_.reserve(rules.size());
  for (const Rule rule : rules) {
    if (is_source && !list.Blocks(rule)) continue;
    const auto add = [&](std::string_view expression) {
      const Prefix prefix = PrefixOf(std::string_view(Sha256(expression)));
      entries_.push_back(uint64_t{prefix} << 32 | rules.OffsetOf(rule));
    };
    ++counts_[is_source && lifts.CoverWhole(rule)
                  ? kAllowed
                  : Express(rule, host_rules, add)];
  }
  entries_.shrink_to_fit();
  SortNumbers(entries_);
  CountIgnoredExceptions(list);
}

void HashIndex::CountIgnoredExceptions(const Blocklist& list) {
  const auto is_published = [&](const Rule& rule) {
    bool found = false;
    Express(rule, host_rules_, [&](std::string_view expression) {
      const uint64_t prefix = PrefixOf(std::string_view(Sha256(expression)));
      found |= std::ranges::binary_search(entries_,
                                          prefix << 32 | rules_.OffsetOf(rule));
    });
    return found;
  };
  const auto count = [&](const Rule& exception) {
    blocklist::Url url;
    if (!url.Parse(exception.FirstUrl())) return;
    Hashes keys;
    AppendKeys(url, keys);
    ignored_exceptions_ +=
        HasCover(rules_, keys, url, is_published) &&
        list.Check({{url.text()}}).verdicts[0] != blocklist::Verdict::kBlocked;
  };
  std::ranges::for_each(allowed_, count);
  if (!rules_.has_effects()) return;
  for (const Rule rule : rules_) {
    if (IsException(rule.effect)) count(rule);
  }
}

bool HashIndex::IsOf(const Blocklist& list, const RuleSet& rules) const {
  return rules_.IsCopyOf(rules) && allowed_.IsCopyOf(list.own(Own::kAllowed)) &&
         held_back_.IsCopyOf(list.held_back());
}

void HashIndex::Find(Prefix prefix, std::vector<FullHash>& hashes) const {
  const auto add = [&](std::string_view expression) {
    const FullHash hash = Sha256(expression);
    if (PrefixOf(std::string_view(hash)) == prefix) hashes.push_back(hash);
  };
  for (auto entry = std::ranges::lower_bound(entries_, uint64_t{prefix} << 32);
       entry != entries_.end() && *entry >> 32 == prefix; ++entry)
    Express(rules_.At(static_cast<uint32_t>(*entry)), host_rules_, add);
}

void HashIndex::AppendPrefixes(std::vector<Prefix>& prefixes) const {
  for (const uint64_t entry : entries_) prefixes.push_back(entry >> 32);
}

}  // namespace sketchd::safe_browsing
