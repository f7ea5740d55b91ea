#include "server/cluster/members.h"

#include "proto/wire/methods.h"

namespace sketchd::cluster {
namespace {

constexpr Duration kAnnounceEvery{500};
constexpr Duration kForgetAfter = 5 * kAnnounceEvery;

}  // namespace

Members::Members(jetstream::Nats nats, std::string subject, uint32_t partitions,
                 std::function<v1::Member()> describe_self)
    : nats_(std::move(nats)),
      subject_(std::move(subject)),
      partitions_(partitions),
      describe_self_(std::move(describe_self)),
      holders_(partitions),
      thread_(std::bind_front(&Members::Run, this)) {}

void Members::Run(const std::stop_token& stop) {
  absl::StatusOr<jetstream::Subscription> notes = nats_.Subscribe(subject_);
  v1::Member self;
  while (!stop.stop_requested()) {
    Announce(self = describe_self_());
    if (!notes.ok()) notes = nats_.Subscribe(subject_);
    for (const auto next =
             Clock::now() + kAnnounceEvery + Duration(rounds_ == 0 ? 100 : 0);
         Clock::now() < next && !stop.stop_requested();) {
      if (!notes.ok()) std::this_thread::sleep_until(next);
      const auto note = notes.ok() ? notes->Next(Duration(50)) : notes.status();
      if (note.ok() && note->has_value()) Hear((*note)->bytes, self.address());
    }

    v1::Topology others;
    const std::lock_guard lock(mutex_);
    // Its own note comes back too. Without that it is cut off, and knows no
    // better than before.
    if (Clock::now() - heard_self_ < 2 * kAnnounceEvery) {
      std::erase_if(others_, [&](const auto& other) {
        return std::max(other.second.when, cut_off_) + kForgetAfter <
               Clock::now();
      });
    } else {
      cut_off_ = Clock::now();
    }
    for (const auto& [address, heard] : others_)
      *others.add_members() = heard.member;
    for (uint32_t partition = 0; partition < partitions_; ++partition)
      holders_[partition] = wire::HoldersOf(others, partition);
    ++rounds_;
    rounds_.notify_all();
  }
  self.clear_holdings();
  Announce(self);
}

void Members::Announce(const v1::Member& self) {
  nats_.Publish(subject_, self.SerializeAsString()).IgnoreError();
}

void Members::Hear(std::string_view note, const std::string& own_address) {
  v1::Member member;
  if (!member.ParseFromArray(note.data(), static_cast<int>(note.size())))
    return;
  const std::lock_guard lock(mutex_);
  if (member.address() == own_address) {
    heard_self_ = Clock::now();
  } else {
    others_[member.address()] = {Clock::now(), member};
  }
}

v1::Topology Members::Describe() const {
  v1::Topology topology;
  topology.set_partitions(partitions_);
  *topology.add_members() = describe_self_();
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [address, heard] : others_)
      *topology.add_members() = heard.member;
  }
  std::map<uint32_t, uint64_t> foremost;
  for (const v1::Member& member : topology.members()) {
    for (const v1::Holding& holding : member.holdings())
      foremost[holding.partition()] =
          std::max(foremost[holding.partition()], holding.message());
  }
  for (v1::Member& member : *topology.mutable_members()) {
    for (v1::Holding& holding : *member.mutable_holdings())
      holding.set_lag(foremost[holding.partition()] - holding.message());
  }
  return topology;
}

std::optional<std::string> Members::PickHolder(uint32_t partition) {
  const std::lock_guard lock(mutex_);
  const std::vector<std::string>& holders = holders_[partition];
  if (holders.empty()) return std::nullopt;
  return holders[++turn_ % holders.size()];
}

}  // namespace sketchd::cluster
