#include "server/safe_browsing/edition.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <ranges>
#include <utility>

#include "core/base/checksum.h"
#include "server/safe_browsing/messages.h"

namespace sketchd::safe_browsing {
namespace {

// The protocol hashes each prefix with its highest byte first.
FullHash ChecksumOf(std::vector<Prefix> prefixes) {
  for (Prefix& prefix : prefixes) prefix = std::byteswap(prefix);
  return Sha256({reinterpret_cast<const char*>(prefixes.data()),
                 prefixes.size() * sizeof(Prefix)});
}

}  // namespace

Edition::Edition(std::string name, const Blocklist& list, HostRules host_rules,
                 const Edition* previous)
    : name_(std::move(name)), list_version_(list.filter().version()) {
  Index(list, host_rules, previous);
  MergePrefixes();
  checksum_ = ChecksumOf(prefixes_);
  // Clients do not say which list a version is of.
  version_ = Checksum(name_ + std::string(std::string_view(checksum_)));
  whole_ =
      std::make_shared<std::string>(WriteHashList({.name = name_,
                                                   .version = Encode(version_),
                                                   .additions = prefixes_,
                                                   .checksum = checksum_}));
  if (previous == nullptr) return;
  history_ = previous->history_;
  if (version_ == previous->version_) return;
  blocklist::Toggles toggles;
  std::ranges::set_symmetric_difference(previous->prefixes_, prefixes_,
                                        std::back_inserter(toggles));
  history_.Record(previous->version_, std::move(toggles), prefixes_.size());
}

void Edition::Index(const Blocklist& list, HostRules host_rules,
                    const Edition* previous) {
  const auto add = [&](const blocklist::RuleSet& rules) {
    if (previous != nullptr) {
      for (const auto& index : previous->indexes_) {
        if (index->IsOf(list, rules)) return indexes_.push_back(index);
      }
    }
    indexes_.push_back(std::make_shared<HashIndex>(list, rules, host_rules));
  };
  add(list.own(blocklist::Own::kBlocked));
  for (const auto& [name, source] : list.sources()) add(source.rules);
}

void Edition::MergePrefixes() {
  // With the smallest first, the large ones are moved least often.
  std::ranges::sort(indexes_, {}, &HashIndex::size);
  uint64_t size = 0;
  for (const auto& index : indexes_) size += index->size();
  prefixes_.reserve(size);
  for (const auto& index : indexes_) {
    const auto merged = std::ssize(prefixes_);
    index->AppendPrefixes(prefixes_);
    std::ranges::inplace_merge(prefixes_, prefixes_.begin() + merged);
  }
  prefixes_.erase(std::ranges::unique(prefixes_).begin(), prefixes_.end());
  // Firefox ignores an empty list, and would keep the one that it has. No
  // search finds this prefix.
  if (prefixes_.empty() && name_.ends_with("-4b")) prefixes_ = {UINT32_MAX};
}

SharedBytes Edition::UpdateFor(std::span<const std::string> versions) const {
  // Past this, and past the size of the whole, clients share the whole.
  constexpr uint64_t kPartialBytes = 1 << 20;
  const std::lock_guard lock(mutex_);
  for (const std::string& text : versions) {
    const absl::StatusOr<uint64_t> version = Decode<uint64_t>(text);
    if (!version.ok()) continue;
    if (partials_.contains(*version)) return partials_[*version];
    const bool has_room =
        partial_bytes_ < std::max(kPartialBytes, whole_->size());
    std::optional<blocklist::Toggles> toggles;
    if (*version == version_) {
      toggles.emplace();
    } else if (has_room) {
      toggles = history_.TogglesSince(*version);
    }
    if (!toggles) continue;
    const auto partial = std::make_shared<std::string>(WritePartial(*toggles));
    partial_bytes_ += partial->size();
    return partials_[*version] = partial;
  }
  return whole_;
}

std::string Edition::WritePartial(const blocklist::Toggles& toggles) const {
  std::vector<Prefix> additions;
  std::vector<uint32_t> removals;
  for (const Prefix prefix : toggles) {
    const auto place = std::ranges::lower_bound(prefixes_, prefix);
    if (place != prefixes_.end() && *place == prefix) {
      additions.push_back(prefix);
    } else {
      // Before it, the client's copy has what was removed and lacks what was
      // added.
      removals.push_back(place - prefixes_.begin() + removals.size() -
                         additions.size());
    }
  }
  return WriteHashList(
      {name_, Encode(version_), /*is_partial=*/true, additions, removals,
       toggles.empty() ? std::nullopt : std::optional(checksum_)});
}

std::vector<FullHash> Edition::Find(Prefix prefix) const {
  std::vector<FullHash> hashes;
  for (const auto& index : indexes_) index->Find(prefix, hashes);
  return hashes;
}

Counts Edition::counts() const {
  Counts all{};
  for (const auto& index : indexes_) {
    for (auto [total, count] : std::views::zip(all, index->counts()))
      total += count;
  }
  return all;
}

uint64_t Edition::ignored_exceptions() const {
  return std::ranges::fold_left(
      indexes_ | std::views::transform(&HashIndex::ignored_exceptions), 0UL,
      std::plus());
}

uint64_t Edition::bytes() const {
  uint64_t bytes =
      prefixes_.capacity() * sizeof(Prefix) + history_.bytes() + whole_->size();
  for (const auto& index : indexes_) bytes += index->bytes();
  const std::lock_guard lock(mutex_);
  return bytes + partial_bytes_;
}

std::vector<SharedBytes> Edition::updates() const {
  std::vector<SharedBytes> updates = {whole_};
  const std::lock_guard lock(mutex_);
  updates.append_range(partials_ | std::views::values);
  return updates;
}

}  // namespace sketchd::safe_browsing
