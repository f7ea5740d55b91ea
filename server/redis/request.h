#ifndef SKETCHD_SERVER_REDIS_REQUEST_H_
#define SKETCHD_SERVER_REDIS_REQUEST_H_

#include <functional>
#include <optional>
#include <string>

#include "server/redis/command_reader.h"
#include "server/redis/errors.h"
#include "server/redis/replies.h"
#include "server/redis/stash.h"
#include "server/service/blocking_service.h"

namespace sketchd::redis {

// These take what Redis does: no spaces, and no NaN.
std::optional<int64_t> ToInteger(std::string_view word);
std::optional<double> ToReal(std::string_view word);
// None unless it is from `least` to `most`.
std::optional<int64_t> ToInteger(std::string_view word, int64_t least,
                                 int64_t most = INT64_MAX);
// In any case.
bool IsKeyword(std::string_view word, std::string_view keyword);
std::string Lowered(std::string_view word);
// An error unless it is 0, the only one.
absl::Status CheckDatabase(std::string_view word);

using Answers = std::span<const Answer>;

// What is left to do for a command once its batch has been answered.
struct Pending {
  using Replier = std::move_only_function<void(Answers, Replies&)>;
  using Excuse = bool (*)(const absl::Status&);

  // Gives the reply, or the first error among the answers that has no excuse.
  void Write(Answers all, Replies& out);

  const Family* family = nullptr;
  uint32_t first = 0;  // Its operations in the batch.
  uint32_t count = 0;
  absl::Status error;  // In place of those.
  Excuse is_excused = nullptr;
  Replier reply;
};

// A command that joins a batch. Its function adds the operations, and says how
// to reply.
class Request {
 public:
  Request(std::string_view command, Arguments words, const Service& server,
          Batch& batch, Pending& pending)
      : name(command),
        arguments(words),
        service(server),
        batch_(batch),
        pending_(pending) {}

  std::string_view key() const { return arguments[0]; }
  // Those after the key.
  Arguments rest() const { return arguments.subspan(1); }
  const Family& family() const { return *pending_.family; }

  // Each adds an operation on the key, which must be of the family's kind.
  Operation& Add(Arguments items);
  Operation& Remove(Arguments items);
  void Ask(Operation::Verb question, Arguments items);
  v1::QueryRequest NewQuery() const;
  v1::MergeRequest NewMerge() const;
  // The whole of a command that creates it.
  absl::Status Create(const v1::Spec& spec);

  // These extend the latest Add.
  void AddItem(std::string_view item, uint64_t weight);
  void AddValue(double value);
  // The spec's bytes, for as long as the batch lives.
  std::string_view Keep(const v1::Spec& spec);

  void Send(v1::Operation message);
  void Send(v1::QueryRequest query);
  void Send(v1::MergeRequest merge);
  void Get(std::string_view sketch);

  // `reply` gets the answers, unless one has an error that is not excused.
  absl::Status Then(Pending::Replier reply,
                    Pending::Excuse is_excused = nullptr);
  absl::Status ThenOk();
  // Gets the key, and gives `reply` the response if it is of the family's kind.
  absl::Status Describe(
      std::move_only_function<void(const v1::GetResponse&, Answers, Replies&)>
          reply);

  const std::string_view name;
  // Those after the name. They last only until the function returns, though the
  // bytes that they point to last until the reply.
  const Arguments arguments;
  const Service& service;

 private:
  Operation& NewPlain(v1::Operation::RequestCase method, Operation::Verb verb,
                      Arguments items);

  Batch& batch_;
  Pending& pending_;
};

// What a connection has said of itself.
struct Client {
  uint64_t id = 0;
  Caller caller{"", Transport::kRedis};
  std::string name;
  std::string library;
  std::string library_version;
  bool has_quit = false;
};

// A command that runs by itself, on a thread that may wait. Its function gives
// an error or writes a reply, never both.
struct LoneRequest {
  std::string_view name;
  Arguments arguments;
  const Family& family;
  BlockingService server;
  Client& client;
  Stash& stash;
  Replies& out;
};

// The error for a sketch that is not of the family's kind.
absl::Status CheckFamily(const Family& family, const v1::SketchInfo& info);
// As TYPE gives it.
std::string_view TypeOf(const v1::SketchInfo& info);
// One of a Get's dimensions, or -1 if the sketch has none.
int64_t DimensionOf(const v1::GetResponse& got, const std::string& name);

using Fields = std::initializer_list<std::pair<std::string_view, int64_t>>;
// The pairs of a map, without its header.
void WriteFields(Fields fields, Replies& out);

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_REQUEST_H_
