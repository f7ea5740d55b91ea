#ifndef SKETCHD_SERVER_REDIS_SESSION_H_
#define SKETCHD_SERVER_REDIS_SESSION_H_

#include <optional>
#include <string>
#include <vector>

#include "server/redis/command.h"
#include "server/service/traffic.h"

namespace sketchd::redis {

// What all connections share.
struct Door {
  Service& service;
  Traffic& traffic;
  Stash stash;
  std::atomic<uint64_t> last_client_id = 0;
  WorkerPool workers;  // For the commands that run alone.
};

// One connection's commands, from its bytes to its replies' bytes. It takes
// them in rounds: all that have arrived become one batch, which is answered
// before the next starts. That keeps them in order, and lets a pipeline share a
// sync.
class Session {
 public:
  explicit Session(Door& door) : door_(door), client_{++door.last_client_id} {}

  // Takes a round of commands from the start of `input`, and returns how many
  // bytes they have. The bytes must stay until the round's replies are written.
  size_t Take(std::string_view input);
  bool has_round() const {
    return !pending_.empty() || lone_ || executed_from_;
  }
  // May end on any thread.
  Task Run();
  // Ends the round.
  void WriteReplies();

  std::string& replies() { return out_.bytes(); }
  // False after QUIT, or after bytes that are not the protocol.
  bool is_open() const { return !client_.has_quit; }
  bool is_known() const {
    return door_.service.Authenticate(client_.caller).ok();
  }
  // Ends it, with an error as the last reply.
  void Refuse(const absl::Status& why);

  size_t queued_bytes() const {
    return transaction_ ? transaction_->commands.size() : 0;
  }
  // The memory that it keeps, and a way to give it back between rounds.
  size_t bytes() const;
  void Shrink();

 private:
  // The commands since MULTI.
  struct Transaction {
    std::string commands;
    size_t keys = 0;  // At least one for each command.
    bool has_failed = false;
  };

  // False if the command must wait for the next round.
  bool TakeOne(std::string_view bytes, Arguments words, bool is_known);
  absl::Status Check(const Command* command, Arguments words, bool is_known);
  void Prepare(const Command& command, Arguments words);
  void Queue(std::string_view bytes, size_t keys);
  void Control(Command::Transaction step);
  void Execute(Transaction transaction);
  void Reply(std::string_view status);
  void Fail(const absl::Status& error);
  bool is_round_full() const;

  Door& door_;
  Client client_;
  CommandReader reader_;
  // A pipeline mostly repeats one command.
  std::string last_name_;
  const Command* last_command_ = nullptr;
  std::optional<Transaction> transaction_;
  Replies out_;

  // The round is a lone command, or else those that are pending.
  const Command* lone_ = nullptr;
  Batch batch_;
  std::vector<Pending> pending_;
  // Where the commands of an EXEC start among those. They end the round.
  std::optional<size_t> executed_from_;
  size_t round_bytes_ = 0;
  size_t long_replies_ = 0;
  size_t enough_commands_ = 0;
  std::optional<Lease>
      round_share_;  // Of the traffic, until the batch is cleared.
  absl::Status round_status_;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_SESSION_H_
