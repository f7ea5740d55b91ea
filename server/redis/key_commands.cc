// The commands about keys of any kind.

#include <algorithm>
#include <chrono>

#include "proto/wire/spec.h"
#include "proto/wire/time.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

using std::chrono::seconds;

constexpr Family kKeys{.group = "generic", .missing = "ERR no such key"};

void WriteSuccesses(Answers answers, Replies& out) {
  out.Integer(
      std::ranges::count_if(answers, &absl::Status::ok, &Answer::status));
}

const v1::SketchInfo* InfoIn(const Answer& answer) {
  return answer.status.ok() ? &answer.message->get().sketch() : nullptr;
}

absl::Status DeleteKeys(Request& request) {
  for (const std::string_view key : request.arguments) {
    v1::Operation message;
    message.mutable_delete_()->set_name(std::string(key));
    request.Send(std::move(message));
  }
  return request.Then(WriteSuccesses, absl::IsNotFound);
}

absl::Status KeysExist(Request& request) {
  for (const std::string_view key : request.arguments) request.Get(key);
  return request.Then(WriteSuccesses, absl::IsNotFound);
}

absl::Status KeyType(Request& request) {
  request.Get(request.key());
  return request.Then(
      [](Answers answers, Replies& out) {
        const v1::SketchInfo* info = InfoIn(answers[0]);
        out.Status(info ? TypeOf(*info) : "none");
      },
      absl::IsNotFound);
}

absl::Status KeyMemory(Request& request) {
  const Arguments words = request.arguments;
  if (words.size() != 2 &&
      (words.size() != 4 || !IsKeyword(words[2], "SAMPLES") ||
       !ToInteger(words[3], 0)))
    return SyntaxError();
  request.Get(words[1]);
  return request.Then(
      [](Answers answers, Replies& out) {
        const v1::SketchInfo* info = InfoIn(answers[0]);
        if (!info) return out.Null();
        out.Count(
            info->bytes() + info->name().size() +
            OverheadOf(wire::ReadSpec(info->spec()).value_or(SketchSpec())));
      },
      absl::IsNotFound);
}

absl::Status UpdateExpiry(Request& request, v1::UpdateRequest update) {
  update.set_name(std::string(request.key()));
  v1::Operation message;
  *message.mutable_update() = std::move(update);
  request.Send(std::move(message));
  return request.Then(WriteSuccesses, [](const absl::Status& status) {
    return absl::IsNotFound(status) || absl::IsOutOfRange(status);
  });
}

template <class Unit, bool kIsADate>
absl::Status ExpireKey(Request& request) {
  v1::UpdateRequest update;
  v1::ExpiryConditions& only_if = *update.mutable_only_if();
  for (const std::string_view option : request.arguments.subspan(2)) {
    if (IsKeyword(option, "NX")) {
      only_if.set_has_none(true);
    } else if (IsKeyword(option, "XX")) {
      only_if.set_has_one(true);
    } else if (IsKeyword(option, "GT")) {
      only_if.set_is_later(true);
    } else if (IsKeyword(option, "LT")) {
      only_if.set_is_sooner(true);
    } else {
      return RedisError("ERR Unsupported option {}", Shown(option));
    }
  }
  if ((only_if.has_none() && only_if.has_one()) ||
      only_if.has_none() + only_if.is_later() + only_if.is_sooner() > 1)
    return RedisError("ERR NX goes with no other option, and GT not with LT");
  const std::optional<int64_t> amount = ToInteger(request.arguments[1]);
  if (!amount) return NotAnInteger();
  if (Unit(*amount) > std::chrono::floor<Unit>(kEndOfTime.time_since_epoch()))
    return RedisError("ERR invalid expire time in '{}' command", request.name);

  const Duration time = Unit(std::max<int64_t>(*amount, 0));
  if (kIsADate || time == Duration()) {
    *update.mutable_expiry()->mutable_at() = wire::WriteInstant(Instant(time));
  } else {
    *update.mutable_expiry()->mutable_ttl() = wire::WriteDuration(time);
  }
  update.set_delete_if_past(true);
  return UpdateExpiry(request, std::move(update));
}

absl::Status PersistKey(Request& request) {
  v1::UpdateRequest update;
  update.mutable_expiry();
  update.mutable_only_if()->set_has_one(true);
  return UpdateExpiry(request, std::move(update));
}

template <class Unit, bool kIsADate>
absl::Status KeyExpiry(Request& request) {
  request.Get(request.key());
  return request.Then(
      [&service = request.service](Answers answers, Replies& out) {
        const v1::SketchInfo* info = InfoIn(answers[0]);
        if (!info || !info->has_expires_at())
          return out.Integer(info ? -1 : -2);
        const Duration time = wire::ToInstant(info->expires_at()) -
                              (kIsADate ? Instant() : service.Now());
        out.Integer((std::max(time, Duration()) + Duration(Unit(1)) / 2) /
                    Unit(1));
      },
      absl::IsNotFound);
}

template <bool kReplaces>
absl::Status RenameKey(Request& request) {
  v1::Operation message;
  v1::RenameRequest& rename = *message.mutable_rename();
  rename.set_name(std::string(request.key()));
  rename.set_new_name(std::string(request.arguments[1]));
  rename.set_replace(kReplaces);
  request.Send(std::move(message));
  return kReplaces ? request.ThenOk()
                   : request.Then(WriteSuccesses, absl::IsAlreadyExists);
}

absl::Status CopyKey(Request& request) {
  const Arguments words = request.arguments;
  v1::MergeRequest copy;
  copy.set_into(v1::INTO_NEW);
  for (size_t i = 2; i < words.size(); ++i) {
    if (IsKeyword(words[i], "REPLACE")) {
      copy.set_into(v1::INTO_REPLACED);
      continue;
    }
    if (!IsKeyword(words[i], "DB") || ++i == words.size()) return SyntaxError();
    SKETCHD_RETURN_IF_ERROR(CheckDatabase(words[i]));
  }
  if (words[0] == words[1])
    return RedisError("ERR source and destination objects are the same");
  copy.add_sources(std::string(words[0]));
  copy.set_destination(std::string(words[1]));
  copy.set_with_expiry(true);
  request.Send(std::move(copy));
  return request.Then(WriteSuccesses, [](const absl::Status& status) {
    return absl::IsNotFound(status) || absl::IsAlreadyExists(status);
  });
}

}  // namespace

Commands KeyCommands() {
  using enum Command::Effect;
  static constexpr Command kRows[] = {
      {"copy", kKeys, -3, CopyKey, kWrites, 2},
      {"del", kKeys, -2, DeleteKeys, kWrites, -1},
      {"exists", kKeys, -2, KeysExist, kReads, -1},
      {"expire", kKeys, -3, ExpireKey<seconds, false>, kWrites},
      {"expireat", kKeys, -3, ExpireKey<seconds, true>, kWrites},
      {"expiretime", kKeys, 2, KeyExpiry<seconds, true>, kReads},
      {.name = "memory",
       .family = kKeys,
       .arity = -3,
       .run = KeyMemory,
       .effect = kReads,
       .last_key = 0,
       .only_subcommand = "USAGE"},
      {"persist", kKeys, 2, PersistKey, kWrites},
      {"pexpire", kKeys, -3, ExpireKey<Duration, false>, kWrites},
      {"pexpireat", kKeys, -3, ExpireKey<Duration, true>, kWrites},
      {"pexpiretime", kKeys, 2, KeyExpiry<Duration, true>, kReads},
      {"pttl", kKeys, 2, KeyExpiry<Duration, false>, kReads},
      {"rename", kKeys, 3, RenameKey<true>, kWrites, 2},
      {"renamenx", kKeys, 3, RenameKey<false>, kWrites, 2},
      {"ttl", kKeys, 2, KeyExpiry<seconds, false>, kReads},
      {"type", kKeys, 2, KeyType, kReads},
      {"unlink", kKeys, -2, DeleteKeys, kWrites, -1}};
  return kRows;
}

}  // namespace sketchd::redis
