#include "client/routes.h"

#include <random>

#include "absl/strings/str_split.h"
#include "core/base/text.h"
#include "core/sketch/hash.h"
#include "proto/wire/methods.h"

namespace sketchd::client {
namespace {

constexpr std::chrono::seconds kShunFor{10};
constexpr std::chrono::seconds kRefreshEvery{5};

}  // namespace

Routes::Routes(const std::string& addresses)
    : preference_(std::random_device()()) {
  for (const absl::string_view address :
       absl::StrSplit(addresses, ',', absl::SkipWhitespace()))
    given_.emplace_back(Trim({address.data(), address.size()}));
  if (given_.empty()) given_.emplace_back();
}

std::string Routes::Pick(const std::string& name) {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string>& holders =
      holders_.empty() || name.empty()
          ? given_
          : holders_[PartitionOf(name, holders_.size())];
  const Clock::time_point forgiven = Clock::now() - kShunFor;
  const std::string* best = nullptr;
  Clock::time_point best_failure = Clock::time_point::max();
  for (const std::vector<std::string>* addresses :
       {&holders, &std::as_const(given_)}) {
    for (size_t i = 0; i < addresses->size(); ++i) {
      const std::string& address =
          (*addresses)[(preference_ + i) % addresses->size()];
      const auto failure = failed_at_.find(address);
      if (failure == failed_at_.end() || failure->second < forgiven)
        return address;
      if (failure->second >= best_failure) continue;
      best = &address;
      best_failure = failure->second;
    }
  }
  return *best;
}

void Routes::NoteFailure(const std::string& address) {
  const std::lock_guard lock(mutex_);
  failed_at_[address] = Clock::now();
}

bool Routes::ClaimRefresh() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() < next_refresh_) return false;
  next_refresh_ = Clock::now() + kRefreshEvery;
  return true;
}

void Routes::Learn(const v1::Topology& topology) {
  std::vector<std::vector<std::string>> holders(topology.partitions());
  for (uint32_t partition = 0; partition < holders.size(); ++partition) {
    holders[partition] = wire::HoldersOf(topology, partition);
    std::ranges::sort(holders[partition]);
  }
  const std::lock_guard lock(mutex_);
  holders_ = std::move(holders);
}

}  // namespace sketchd::client
