#include "server/redis/session.h"

#include <utility>

#include "core/base/text.h"

namespace sketchd::redis {
namespace {

constexpr Family kNoFamily;

// Small enough that a round holds up nobody, and no batch's limit is met.
constexpr size_t kEnoughCommands = 1'024;
constexpr size_t kEnoughItems = 4'096;
constexpr size_t kEnoughLongReplies = 2;
// So that a busy server slows its clients, and need not refuse them.
constexpr size_t kEnoughCommandsInACrowd = 32;
// An operation that is a message takes as much memory as a request this long.
constexpr size_t kMessageAsRequestBytes = 256;

constexpr size_t kMaxQueuedKeys = 100'000;
constexpr size_t kMaxQueuedBytes = size_t{32} << 20;

// Room for HELLO, and little else.
constexpr CommandReader::Limits kStrangersLimits{.bytes = 16 << 10,
                                                 .words = 16};

}  // namespace

size_t Session::Take(std::string_view input) {
  const bool known = is_known();
  enough_commands_ =
      door_.traffic.crowded() ? kEnoughCommandsInACrowd : kEnoughCommands;
  size_t taken = 0;
  while (is_open() && !is_round_full()) {
    const std::string_view rest = input.substr(taken);
    const absl::StatusOr<size_t> length =
        reader_.Read(rest, known ? CommandReader::Limits() : kStrangersLimits);
    if (!length.ok())
      Refuse(known ? Annotate(length.status(), "Protocol error")
                   : Unauthenticated(""));
    if (length.value_or(0) == 0 ||
        !TakeOne(rest.substr(0, *length), reader_.words(), known))
      break;
    taken += *length;
  }
  round_bytes_ += taken;
  return taken;
}

bool Session::TakeOne(std::string_view bytes, Arguments words, bool is_known) {
  if (words.empty()) return true;
  if (words[0] != last_name_)
    last_command_ = FindCommand(last_name_ = words[0].substr(0, 64));
  const Command* command = last_command_;
  if (const absl::Status refusal = Check(command, words, is_known);
      !refusal.ok()) {
    if (transaction_) transaction_->has_failed = true;
    Fail(refusal);
  } else if (const auto* step =
                 std::get_if<Command::Transaction>(&command->run)) {
    // The whole batch will be atomic.
    if (*step == Command::kExec && !batch_.operations.empty()) return false;
    Control(*step);
  } else if (command->runs_alone()) {
    if (!pending_.empty()) return false;
    lone_ = command;
  } else {
    transaction_ ? Queue(bytes, command->last_key < 0 ? words.size() - 1 : 1)
                 : Prepare(*command, words);
  }
  return true;
}

absl::Status Session::Check(const Command* command, Arguments words,
                            bool is_known) {
  if (!command) {
    // A web page can make a browser send HTTP here, with commands as its body.
    client_.has_quit =
        IsKeyword(words[0], "POST") || IsKeyword(words[0], "Host:");
    return NoSuchCommand(words[0]);
  }
  if (words.size() > 1 && !command->only_subcommand.empty() &&
      !IsKeyword(words[1], command->only_subcommand))
    return NoSuchSubcommand(command->name, words[1]);
  if (!command->Takes(words.size())) return WrongArity(command->name);
  if (!is_known && command->needs_token) {
    const absl::Status stranger = Unauthenticated("it has no token");
    door_.service.CountUnread(client_.caller, stranger);
    return stranger;
  }
  if (transaction_ && command->runs_alone() && command->name != "quit")
    return RedisError("ERR '{}' is not allowed inside a transaction",
                      command->name);
  return absl::OkStatus();
}

void Session::Prepare(const Command& command, Arguments words) {
  const size_t first = batch_.operations.size();
  const Batch::Mark before = batch_.mark();
  Pending& pending = pending_.emplace_back(&command.family, first);
  Request request(command.name, words.subspan(1), door_.service, batch_,
                  pending);
  pending.error.Update(std::get<Command::InBatch>(command.run)(request));
  if (batch_.operations.size() > first + 1 && !batch_.is_atomic)
    pending.error.Update(door_.service.CheckRightsOver(
        client_.caller, std::span(batch_.operations).subspan(first)));
  if (!pending.error.ok()) batch_.GoBackTo(before);
  long_replies_ += command.has_long_reply;
  pending.count = batch_.operations.size() - first;
  if (pending.count > 0 && batch_.operations[first].message)
    round_bytes_ += pending.count * kMessageAsRequestBytes;
}

void Session::Queue(std::string_view bytes, size_t keys) {
  Transaction& transaction = *transaction_;
  absl::Status room =
      door_.traffic.AdmitRequest(transaction.commands.size()).status();
  if (transaction.keys + keys > kMaxQueuedKeys ||
      transaction.commands.size() + bytes.size() > kMaxQueuedBytes) {
    room = ResourceExhausted(
        "a transaction may have at most {} commands or keys, and {}",
        FormatCount(kMaxQueuedKeys), FormatBytes(kMaxQueuedBytes));
  }
  if (!room.ok()) {
    transaction = {.has_failed = true};
    return Fail(room);
  }
  if (!transaction.has_failed)
    transaction.commands += bytes, transaction.keys += keys;
  Reply("QUEUED");
}

void Session::Control(Command::Transaction step) {
  if (step == Command::kMulti) {
    if (transaction_)
      return Fail(RedisError("ERR MULTI calls can not be nested"));
    transaction_ = Transaction();
    return Reply("OK");
  }
  if (!transaction_)
    return Fail(RedisError("ERR {} without MULTI",
                           step == Command::kExec ? "EXEC" : "DISCARD"));
  Transaction transaction = *std::exchange(transaction_, std::nullopt);
  if (step == Command::kDiscard) return Reply("OK");
  if (transaction.has_failed)
    return Fail(RedisError(
        "EXECABORT Transaction discarded because of previous errors."));
  Execute(std::move(transaction));
}

void Session::Execute(Transaction transaction) {
  executed_from_ = pending_.size();
  batch_.is_atomic = true;
  std::string_view rest =
      batch_.kept.emplace_front(std::move(transaction.commands));
  round_bytes_ += rest.size();
  // Each was read and checked when it was queued.
  for (CommandReader reader; !rest.empty();) {
    rest.remove_prefix(*reader.Read(rest, {}));
    Prepare(*FindCommand(reader.words()[0]), reader.words());
  }
  const absl::Status allowed =
      door_.service.CheckRightsOver(client_.caller, batch_.operations);
  if (allowed.ok()) return;
  batch_.GoBackTo({});
  round_status_ = RedisError("EXECABORT Transaction discarded because of: {}",
                             ErrorLine(allowed, kNoFamily));
}

Task Session::Run() {
  const Caller caller = client_.caller.ArrivingNow();
  if (lone_) {
    co_await OnWorker(door_.workers);
    LoneRequest request{lone_->name,   reader_.words().subspan(1),
                        lone_->family, {door_.service, caller},
                        client_,       door_.stash,
                        out_};
    round_status_ = std::get<Command::Alone>(lone_->run)(request);
  } else if (!batch_.operations.empty()) {
    absl::StatusOr<Lease> share = door_.traffic.AdmitRequest(round_bytes_);
    round_status_ = share.status();
    if (share.ok())
      round_status_ = co_await door_.service.Call(
          caller, batch_, round_share_.emplace(*std::move(share)));
  }
  co_return absl::OkStatus();
}

void Session::WriteReplies() {
  if (lone_ && !round_status_.ok())
    out_.Error(ErrorLine(round_status_, lone_->family));
  const auto write = [&](std::span<Pending> some) {
    for (Pending& pending : some) {
      if (pending.count > 0 && !round_status_.ok())
        pending.error = round_status_;
      pending.Write(batch_.answers, out_);
    }
  };
  const std::span<Pending> all = pending_;
  write(all.first(executed_from_.value_or(all.size())));
  if (executed_from_ && round_status_.ok()) {
    out_.Array(all.size() - *executed_from_);
    write(all.subspan(*executed_from_));
  } else if (executed_from_) {
    out_.Error(ErrorLine(round_status_, kNoFamily));
  }
  lone_ = nullptr;
  batch_.Clear();
  pending_.clear();
  executed_from_.reset();
  round_share_.reset();
  round_bytes_ = long_replies_ = 0;
  round_status_ = absl::OkStatus();
}

void Session::Refuse(const absl::Status& why) {
  Fail(why);
  client_.has_quit = true;
}

size_t Session::bytes() const {
  return out_.bytes().capacity() + reader_.bytes() + batch_.bytes() +
         pending_.capacity() * sizeof(Pending) +
         (transaction_ ? transaction_->commands.capacity() : 0);
}

void Session::Shrink() {
  reader_.Shrink();
  out_.bytes().shrink_to_fit();
  batch_ = {};
  pending_ = std::vector<Pending>();
}

void Session::Reply(std::string_view status) {
  pending_.push_back({.reply = [status](Answers /*answers*/, Replies& out) {
    out.Status(status);
  }});
}

void Session::Fail(const absl::Status& error) {
  pending_.push_back({.family = &kNoFamily, .error = error});
}

bool Session::is_round_full() const {
  return lone_ || executed_from_ || pending_.size() >= enough_commands_ ||
         batch_.operations.size() >= enough_commands_ ||
         long_replies_ == kEnoughLongReplies ||
         batch_.items.size() + batch_.values.size() >= kEnoughItems;
}

}  // namespace sketchd::redis
