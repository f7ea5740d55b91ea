// SCANDUMP and LOADCHUNK. The chunks, end to end, are an export. One that needs
// several chunks is kept in the stash meanwhile, so writes may go on.

#include <utility>

#include "proto/wire/names.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr size_t kDumpChunkBytes = 8 << 20;

// The number that goes with a chunk. It stays under 2^53, for JavaScript.
struct Iterator {
  static constexpr int kEndBits = 37;
  static constexpr uint64_t kDumps = 1 << 15;

  static Iterator From(uint64_t number) {
    return {number >> (kEndBits + 1), number / 2 % (uint64_t{1} << kEndBits),
            number % 2 == 1};
  }
  uint64_t ToNumber() const { return (dump << kEndBits | end) << 1 | is_last; }

  uint64_t dump = 0;
  uint64_t end = 0;  // Of the chunk, in the export.
  bool is_last = false;
};

absl::StatusOr<Iterator> ReadIterator(const LoneRequest& request) {
  const std::optional<int64_t> number = ToInteger(request.arguments[1]);
  if (number >= 0) return Iterator::From(*number);
  if (request.family.kind == "cuckoo") return RedisError("Invalid position");
  return number ? RedisError("ERR the iterator cannot be negative")
                : RedisError("Second argument must be numeric");
}

absl::StatusOr<Transfer> ExportOf(const LoneRequest& request) {
  v1::ExportRequest wanted;
  wanted.set_name(std::string(request.arguments[0]));
  Transfer dump{request.server.service.NewLease()};
  SKETCHD_RETURN_IF_ERROR(WaitFor(request.server.service.Download(
      request.server.caller, wanted,
      std::bind_front(&Transfer::Append, &dump))));
  return dump;
}

absl::Status CheckDump(const Transfer& dump, const Family& family) {
  SKETCHD_ASSIGN_OR_RETURN(const AnySketch sketch,
                           AnySketch::Import(dump.bytes));
  return KindName(sketch.spec()) == family.kind ? absl::OkStatus()
                                                : WrongType();
}

absl::Status CheckFilter(const LoneRequest& request) {
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(request.arguments[0]));
  v1::GetRequest get;
  get.set_name(std::string(request.arguments[0]));
  SKETCHD_ASSIGN_OR_RETURN(const auto got,
                           request.server.Call<v1::GetResponse>(get));
  return CheckFamily(request.family, got.sketch());
}

}  // namespace

absl::Status ScanDump(LoneRequest& request) {
  SKETCHD_ASSIGN_OR_RETURN(const Iterator previous, ReadIterator(request));
  SKETCHD_RETURN_IF_ERROR(CheckFilter(request));
  Replies& out = request.out;
  if (previous.is_last) {
    out.Array(2);
    out.Integer(0);
    request.family.kind == "bloom" ? out.Bulk("") : out.Null();
    return absl::OkStatus();
  }
  const bool is_first = previous.end == 0;
  const Stash::DumpKey key{
      request.server.caller.digest(), std::string(request.arguments[0]),
      is_first ? request.stash.NewDumpNumber() % Iterator::kDumps
               : previous.dump};
  SKETCHD_ASSIGN_OR_RETURN(
      Transfer dump, is_first ? ExportOf(request) : request.stash.Take(key));
  if (previous.end >= dump.bytes.size())
    return RedisError("ERR the iterator is past the dump's end");

  const std::string_view chunk =
      std::string_view(dump.bytes).substr(previous.end, kDumpChunkBytes);
  const Iterator next{key.number, previous.end + chunk.size(),
                      previous.end + chunk.size() == dump.bytes.size()};
  out.Array(2);
  out.Count(next.ToNumber());
  out.Bulk(chunk);
  if (!next.is_last) request.stash.Put(key, std::move(dump));
  return absl::OkStatus();
}

absl::Status LoadChunk(LoneRequest& request) {
  SKETCHD_ASSIGN_OR_RETURN(const Iterator iterator, ReadIterator(request));
  SKETCHD_RETURN_IF_ERROR(wire::CheckName(request.arguments[0]));
  // Redis's first chunk has the iterator 1.
  if (iterator.end == 0)
    return RedisError(
        "ERR sketchd cannot load Redis's dumps, since its hashes differ; add "
        "the items again");
  v1::ImportRequest part;
  part.set_chunk(std::string(request.arguments[2]));
  Service& service = request.server.service;
  const Caller& caller = request.server.caller;
  const Stash::DumpKey key{caller.digest(), std::string(request.arguments[0]),
                           iterator.dump, /*is_load=*/true};
  const bool is_first = iterator.end == part.chunk().size();
  SKETCHD_ASSIGN_OR_RETURN(Transfer dump, is_first
                                              ? Transfer{service.NewLease()}
                                              : request.stash.Take(key));
  if (dump.bytes.size() + part.chunk().size() != iterator.end)
    return RedisError("ERR a chunk is missing or out of order; start again");
  SKETCHD_RETURN_IF_ERROR(WaitFor(service.Receive(caller, part, dump)));

  if (iterator.is_last) {
    SKETCHD_RETURN_IF_ERROR(CheckDump(dump, request.family));
    v1::ImportCommit commit;
    commit.set_name(key.name);
    v1::ImportResponse imported;
    SKETCHD_RETURN_IF_ERROR(
        WaitFor(service.Commit(caller, commit, dump, imported)));
  } else {
    request.stash.Put(key, std::move(dump));
  }
  request.out.Ok();
  return absl::OkStatus();
}

}  // namespace sketchd::redis
