#include "server/store/group_format.h"

#include <algorithm>

namespace sketchd {
namespace {

// A version 1 command has a `bool` after its time, and so refuses this.
constexpr uint8_t kGroupVersion = 2;

// A command starts with these. They spare it what the one before it has said.
enum CommandBits : uint8_t {
  kLikeLastEdit = 1,  // Of an edit, only the input differs.
  kHasRequest = 2,
  kSameSequence = 4,  // Of its request, only the index differs.
  kIsRun = 8,
  kReports = 16,
  kIfAbsent = 32,
  kAnySpec = 64,
  kAllBits = 127,
};

// What the commands so far have said.
struct Said {
  std::string_view name;
  std::optional<RequestId> request;
  std::optional<action::Edit> edit;  // Without its input.
};

bool IsSameSequence(const RequestId& a, const RequestId& b) {
  return a.sequence == b.sequence && a.confirmed == b.confirmed &&
         a.client == b.client;
}

uint8_t BitsOf(const Command& command, const Said& said) {
  const auto* edit = std::get_if<action::Edit>(&command.action);
  const bool is_like_last =
      edit && said.edit && edit->spec == said.edit->spec &&
      edit->create == said.edit->create && edit->event == said.edit->event;
  const bool same_sequence = command.request && said.request &&
                             IsSameSequence(*command.request, *said.request);
  return (is_like_last ? kLikeLastEdit : 0) |
         (command.request ? kHasRequest : 0) |
         (same_sequence ? kSameSequence : 0) |
         (command.ends.empty() ? 0 : kIsRun) |
         (command.options.report ? kReports : 0) |
         (command.options.if_absent ? kIfAbsent : 0) |
         (command.options.any_spec ? kAnySpec : 0);
}

void Note(const Command& command, uint8_t bits, Said& said) {
  said.name = command.name;
  if (command.request) said.request = command.request;
  if (const auto* edit = std::get_if<action::Edit>(&command.action);
      edit && !(bits & kLikeLastEdit))
    said.edit = {edit->spec, {}, edit->create, edit->event};
}

void PutCommand(const Command& command, Said& said, Writer& writer) {
  const uint8_t bits = BitsOf(command, said);
  writer.Put(bits);
  const size_t shared =
      std::ranges::mismatch(command.name, said.name).in1 - command.name.begin();
  writer.PutVarint(shared);
  writer.Put(command.name.substr(shared));
  if (command.request && !(bits & kSameSequence)) {
    writer.Put(command.request->client);
    writer.PutVarint(command.request->sequence);
    writer.PutVarint(command.request->confirmed);
  }
  if (command.request) writer.PutVarint(command.request->index);
  bits& kLikeLastEdit ? writer.Put(std::get<action::Edit>(command.action).input)
                      : writer.Put(command.action);
  if (bits & kIsRun) writer.PutLength(command.ends.size());
  for (uint32_t start = 0; const uint32_t end : command.ends)
    writer.PutVarint(end - std::exchange(start, end));
  Note(command, bits, said);
}

void GetEnds(Reader& reader, Command& command) {
  const auto* edit = std::get_if<action::Edit>(&command.action);
  const uint64_t items = edit ? CountOf(edit->input) : 0;
  uint64_t end = 0;
  reader.ForEach([&] {
    const uint64_t count = reader.GetVarint();
    if (reader.Expect(count <= items - end, "a part is too long"))
      command.ends.push_back(end += count);
  });
  reader.Expect(edit && command.ends.size() > 1 && end == items,
                "a run is impossible");
}

void GetCommand(Reader& reader, Said& said, Group& group) {
  Command& command = group.commands.emplace_back();
  const auto bits = reader.Get<uint8_t>();
  const uint64_t shared = reader.GetVarint();
  if (!reader.Expect(bits <= kAllBits && shared <= said.name.size() &&
                         (!(bits & kLikeLastEdit) || said.edit) &&
                         (!(bits & kSameSequence) || said.request),
                     "a command is unknown"))
    return;
  reader.Get(command.name);
  if (shared > 0) {
    command.name = group.Keep(
        std::string(said.name.substr(0, shared)).append(command.name));
  }
  if (bits & kHasRequest) {
    command.request = bits & kSameSequence
                          ? *said.request
                          : RequestId{reader.Get<std::string_view>(),
                                      reader.GetVarint(), reader.GetVarint()};
    command.request->index = reader.GetVarint();
  }
  command.action = bits & kLikeLastEdit
                       ? action::Edit{said.edit->spec, reader.Get<AnyInput>(),
                                      said.edit->create, said.edit->event}
                       : reader.Get<Action>();
  if (bits & kIsRun) GetEnds(reader, command);
  command.options = {(bits & kReports) != 0, (bits & kIfAbsent) != 0,
                     (bits & kAnySpec) != 0};
  Note(command, bits, said);
}

absl::Status DecodeVersion1(Group& group) {
  struct Id {
    std::string_view client;
    uint64_t sequence = 0;
    uint64_t confirmed = 0;
  };
  Reader reader(group.bytes);
  Command& command = group.commands.emplace_back();
  reader.Get(group.time);
  if (const auto id = reader.Get<std::optional<Id>>())
    command.request = {id->client, id->sequence, id->confirmed};
  reader.Get(command.name);
  reader.Get(command.action);
  command.log_bytes = group.bytes.size();
  return reader.Finish();
}

absl::Status DecodeInto(std::string_view bytes, Group& group) {
  Reader reader(bytes, Lengths::kVarint);
  reader.Get(group.time);
  if (const auto version = reader.Get<uint8_t>(); version > kGroupVersion) {
    return FailedPrecondition(
        "the log has a record of format version {}, and this sketchd reads up "
        "to {}; upgrade it",
        version, kGroupVersion);
  }
  reader.Get(group.is_atomic);
  Said said;
  reader.ForEach([&] {
    const uint64_t before = reader.remaining();
    GetCommand(reader, said, group);
    group.commands.back().log_bytes = before - reader.remaining();
  });
  reader.Expect(!group.commands.empty(), "a group is empty");
  return reader.Finish();
}

bool HasViews(const Command& command) {
  const auto* edit = std::get_if<action::Edit>(&command.action);
  return edit ? std::holds_alternative<blocklist::Change>(edit->input)
              : std::holds_alternative<action::Merge>(command.action) ||
                    std::holds_alternative<action::Import>(command.action);
}

}  // namespace

void EncodeGroup(Group& group) {
  const bool has_views = std::ranges::any_of(group.commands, HasViews);
  Writer writer(Lengths::kVarint);
  // What has views may be huge, and must not be copied as the buffer grows.
  constexpr size_t kRoomEach = 32;
  constexpr size_t kRoomForFirst = 1'024;
  Writer counter = Writer::Counter();
  if (has_views || group.commands.size() == 1)
    counter.Put(group.commands[0].action);
  writer.Reserve(counter.counted() + kRoomForFirst +
                 kRoomEach * group.commands.size());

  writer.Put(group.time);
  writer.Put(kGroupVersion);
  writer.Put(group.is_atomic);
  writer.PutLength(group.commands.size());
  Said said;
  for (Command& command : group.commands) {
    const size_t before = writer.bytes().size();
    PutCommand(command, said, writer);
    command.log_bytes = writer.bytes().size() - before;
  }
  group.bytes = std::move(writer).Finish();

  Group copy;
  if (!has_views || !DecodeInto(group.bytes, copy).ok()) return;
  for (size_t i = 0; i < copy.commands.size(); ++i)
    group.commands[i].action = std::move(copy.commands[i].action);
}

absl::Status DecodeGroup(Group& group) {
  const bool is_version_1 =
      group.bytes.size() <= sizeof(Instant) ||
      static_cast<uint8_t>(group.bytes[sizeof(Instant)]) < kGroupVersion;
  return is_version_1 ? DecodeVersion1(group) : DecodeInto(group.bytes, group);
}

}  // namespace sketchd
