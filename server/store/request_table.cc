#include "server/store/request_table.h"

#include <algorithm>
#include <future>
#include <utility>

#include "core/base/checksum.h"

namespace sketchd {
namespace {

// Judged from the command, because the reply may come later on another thread.
uint64_t EntryBytes(const Command& command) {
  constexpr uint64_t kFixedBytes = 512;
  // A run that fails has an outcome, with its message, for each part.
  const uint64_t fixed = kFixedBytes * command.part_count();
  if (!std::holds_alternative<action::Edit>(command.action)) return fixed;
  // No receipt has more than a byte for each 8 of input, nor over a million.
  const uint64_t receipt = std::min<uint64_t>(command.log_bytes / 8, 1 << 20);
  return fixed + (command.options.report ? MostReportBytes(command) : receipt);
}

uint64_t ChecksumOf(const SketchSpec& spec) {
  uint64_t checksum = spec.kind.index();
  const auto add = [&](const auto& field) {
    checksum =
        Mix(checksum + std::hash<std::decay_t<decltype(field)>>()(field));
  };
  std::visit([&](const auto& kind) { boost::pfr::for_each_field(kind, add); },
             spec.kind);
  if (spec.window) add(spec.window->length.count()), add(spec.window->slices);
  return checksum;
}

std::optional<uint64_t> SpecChecksumOf(const Action& action) {
  const auto* edit = std::get_if<action::Edit>(&action);
  return edit ? std::optional(ChecksumOf(edit->spec)) : std::nullopt;
}

bool HasName(const RequestTable::Entry& entry, std::string_view name) {
  return !entry.name || entry.name == Checksum(name);
}

std::pair<uint64_t, uint64_t> LastKeyOf(const RequestTable::Entry& entry) {
  return {entry.sequence, entry.index + entry.fingerprints.size() - 1};
}

RequestTable::EntryPtr LoadEntry(Reader& reader, uint32_t version) {
  const auto entry = std::make_shared<RequestTable::Entry>();
  reader.Get(entry->client);
  reader.Get(entry->sequence);
  if (version == 1) {
    entry->fingerprints = {reader.Get<uint64_t>()};
  } else {
    reader.Get(entry->index);
    reader.Get(entry->ends);
    reader.Get(entry->fingerprints);
    reader.Get(entry->name);
  }
  reader.Get(entry->time);
  reader.Get(entry->bytes);
  const Outcomes outcomes = LoadOutcomes(reader, version);
  for (const Outcome& outcome : outcomes) {
    if (outcome.result && outcome.result->receipt)
      entry->spec = ChecksumOf(outcome.result->spec);
  }
  entry->reply.Set(outcomes);
  return entry;
}

}  // namespace

uint64_t MostReportBytes(const Command& command) {
  const auto& edit = std::get<action::Edit>(command.action);
  const uint64_t items = CountOf(edit.input);
  const auto* top = std::get_if<TopKSpec>(&edit.spec.kind);
  if (top == nullptr) return items * sizeof(uint64_t);
  // What is pushed out led before, came with this add, or moved up when light
  // items were dropped, which takes 20 adds for each of k.
  const uint64_t others = std::min(items, top->k) + items / 20;
  return others * TopK::kMaxItemBytes +
         std::get<WeightedItems>(edit.input).bytes.size() +
         items * (sizeof(uint64_t) + sizeof(std::string));
}

void Reply::Set(const Outcomes& outcomes) {
  const std::lock_guard lock(mutex_);
  outcomes_ = outcomes;
}

void Reply::Announce() {
  std::unique_lock lock(mutex_);
  std::vector<Job> waiting = std::exchange(waiting_, {});
  lock.unlock();
  for (Job& job : waiting) job();
}

void Reply::WhenSet(Job job) {
  std::unique_lock lock(mutex_);
  if (outcomes_.empty()) return waiting_.push_back(std::move(job));
  lock.unlock();
  job();
}

const Outcomes& Reply::Get() {
  if (is_set()) return outcomes_;
  std::promise<void> promise;
  const std::future<void> set = promise.get_future();
  WhenSet([promise = std::move(promise)]() mutable { promise.set_value(); });
  set.wait();
  return outcomes_;
}

bool Reply::is_set() const {
  const std::lock_guard lock(mutex_);
  return !outcomes_.empty();
}

Outcomes LoadOutcomes(Reader& reader, uint32_t version) {
  if (version == 1)
    return {{reader.Get<absl::Status>(), reader.Get<std::optional<Result>>()}};
  auto outcomes = reader.Get<Outcomes>();
  if (!reader.Expect(!outcomes.empty(), "a reply is empty")) outcomes.resize(1);
  return outcomes;
}

absl::StatusOr<RequestTable::Known> RequestTable::Admit(
    Position position, Instant time, const Command& command) {
  EnforceLimits(time);
  const RequestId& id = *command.request;
  auto& [name, client] = *See(id.client, position);
  ForgetUpTo(client, id.confirmed);

  if (const std::optional<Known> first = FindAny(id, 1)) {
    if (IsSameWrite(*first, command)) return *first;
    return InvalidArgument(
        "sequence number {} was used for a different write; give each write "
        "its own, and each run of a program its own client id",
        id.sequence);
  }
  if (id.sequence <= client.forgotten) {
    return Unknown(
        "the outcome of write {} is unknown: it was confirmed or is too old, "
        "so it was not applied again",
        id.sequence);
  }
  const auto entry = std::make_shared<Entry>(
      name, id.sequence, id.index, command.ends, Fingerprints(command), time,
      EntryBytes(command), Checksum(command.name),
      SpecChecksumOf(command.action));
  Remember(position, entry);
  return Known{entry, 0, /*is_retry=*/false};
}

// An edit is prepared for the sketch that it finds, so its retry differs if
// that has been replaced.
bool RequestTable::IsSameWrite(const Known& first, const Command& command) {
  if (!HasName(*first.entry, command.name)) return false;
  const uint64_t before = first.entry->fingerprints[first.part];
  const uint64_t now = Fingerprints(command)[0];
  if (now == 0 || before == 0 || now == before) return true;
  const std::optional<uint64_t> spec = SpecChecksumOf(command.action);
  return spec && first.entry->spec && spec != first.entry->spec;
}

bool RequestTable::HasPartOf(const Command& command) const {
  return FindAny(*command.request, command.part_count()).has_value();
}

std::optional<RequestTable::Known> RequestTable::Find(
    const Command& command) const {
  const auto first =
      command.request ? FindAny(*command.request, 1) : std::nullopt;
  return first && HasName(*first->entry, command.name) ? first : std::nullopt;
}

std::optional<RequestTable::Known> RequestTable::FindAny(const RequestId& id,
                                                         size_t count) const {
  const auto client = clients_.find(id.client);
  if (client == clients_.end()) return std::nullopt;
  const auto& writes = client->second.writes;
  const auto write = writes.lower_bound({id.sequence, id.index});
  if (write == writes.end() || write->first.first != id.sequence)
    return std::nullopt;
  const EntryPtr& entry = entries_.at(write->second);
  if (entry->index >= id.index + count) return std::nullopt;
  return Known{entry, std::max(id.index, entry->index) - entry->index};
}

RequestTable::Clients::iterator RequestTable::See(std::string_view name,
                                                  Position position) {
  auto client = clients_.find(name);
  if (client == clients_.end()) client = clients_.emplace(name, Client()).first;
  Preserve(*client);
  clients_by_last_seen_.erase(
      std::exchange(client->second.last_seen, position));
  clients_by_last_seen_.emplace(position, client);
  return client;
}

void RequestTable::Remember(Position position, EntryPtr entry) {
  clients_.at(entry->client).writes.emplace(LastKeyOf(*entry), position);
  bytes_ += entry->bytes;
  entries_.emplace_hint(entries_.end(), position, std::move(entry));
}

void RequestTable::Forget(Position position) {
  const EntryPtr entry = std::move(entries_.extract(position).mapped());
  if (frozen_ && position <= frozen_->position_)
    frozen_->entries_.emplace(position, entry);
  bytes_ -= entry->bytes;
  const auto found = clients_.find(entry->client);
  Preserve(*found);
  Client& client = found->second;
  client.writes.erase(LastKeyOf(*entry));
  client.forgotten = std::max(client.forgotten, entry->sequence);
}

void RequestTable::ForgetUpTo(Client& client, uint64_t sequence) {
  while (!client.writes.empty() &&
         client.writes.begin()->first.first <= sequence) {
    Forget(client.writes.begin()->second);
  }
  client.forgotten = std::max(client.forgotten, sequence);
}

void RequestTable::EnforceLimits(Instant now) {
  while (!entries_.empty()) {
    const auto& [position, oldest] = *entries_.begin();
    if (bytes_ <= kMaxReplyBytes && now - oldest->time <= kReplyLife) break;
    Forget(position);
  }
  while (clients_.size() > kMaxClients) {
    const auto idlest = clients_by_last_seen_.begin();
    Preserve(*idlest->second);
    ForgetUpTo(idlest->second->second, UINT64_MAX);
    clients_.erase(idlest->second);
    clients_by_last_seen_.erase(idlest);
  }
}

std::vector<std::pair<Position, RequestTable::EntryPtr>>
RequestTable::AnsweredAfter(Position position) const {
  std::vector<std::pair<Position, EntryPtr>> answered;
  std::copy_if(entries_.upper_bound(position), entries_.end(),
               std::back_inserter(answered),
               [](const auto& entry) { return entry.second->reply.is_set(); });
  return answered;
}

void RequestTable::Freeze(Position position) {
  frozen_ = Frozen();
  frozen_->position_ = position;
}

void RequestTable::Preserve(const Clients::value_type& client) {
  const auto& [name, state] = client;
  if (frozen_ && state.last_seen > 0 && state.last_seen <= frozen_->position_)
    frozen_->clients_.try_emplace(state.last_seen, name, state.forgotten);
}

std::optional<RequestTable::Frozen> RequestTable::CopySome() {
  constexpr int kEachTime = 1'000;
  int left = kEachTime;
  const auto copy = [&](const auto& all, Position& copied, auto take) {
    for (auto next = all.upper_bound(copied);
         next != all.end() && next->first <= frozen_->position_ && left > 0;
         ++next, --left) {
      take(*next);
      copied = next->first;
    }
  };
  copy(entries_, frozen_->copied_entries_,
       [&](const auto& entry) { frozen_->entries_.insert(entry); });
  copy(clients_by_last_seen_, frozen_->copied_clients_,
       [&](const auto& client) { Preserve(*client.second); });
  return left > 0 ? std::exchange(frozen_, std::nullopt) : std::nullopt;
}

void RequestTable::Frozen::Save(Writer& writer) const {
  writer.Put(uint64_t{clients_.size()});
  for (const auto& [last_seen, client] : clients_) {
    writer.Put(client.first);
    writer.Put(last_seen);
    writer.Put(client.second);
  }
  writer.Put(uint64_t{entries_.size()});
  for (const auto& [position, entry] : entries_) {
    writer.Put(position);
    writer.Put(entry->client);
    writer.Put(entry->sequence);
    writer.Put(entry->index);
    writer.Put(entry->ends);
    writer.Put(entry->fingerprints);
    writer.Put(entry->name);
    writer.Put(entry->time);
    writer.Put(entry->bytes);
    writer.Put(entry->reply.Get());
  }
}

void RequestTable::Load(Reader& reader, uint32_t version, Position newest) {
  constexpr std::string_view kImpossible = "the request ids are impossible";
  reader.ForEach([&] {
    const auto name = reader.Get<std::string>();
    const auto last_seen = reader.Get<Position>();
    if (reader.Expect(last_seen > 0 && last_seen <= newest &&
                          !clients_by_last_seen_.contains(last_seen),
                      kImpossible)) {
      reader.Get(See(name, last_seen)->second.forgotten);
    }
  });
  reader.ForEach([&] {
    const auto position = reader.Get<Position>();
    const EntryPtr entry = LoadEntry(reader, version);
    const size_t parts = std::max<size_t>(entry->ends.size(), 1);
    const size_t outcomes = entry->reply.Get().size();
    const RequestId id{entry->client, entry->sequence, 0, entry->index};
    if (reader.Expect(position <= newest && !entries_.contains(position) &&
                          clients_.contains(entry->client) &&
                          entry->fingerprints.size() == parts &&
                          (outcomes == 1 || outcomes == parts) &&
                          !FindAny(id, parts) && IsPossible(entry->time),
                      kImpossible)) {
      Remember(position, entry);
    }
  });
}

}  // namespace sketchd
