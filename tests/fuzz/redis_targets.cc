#include <spdlog/spdlog.h>

#include "absl/strings/str_split.h"
#include "server/redis/session.h"
#include "tests/fuzz/targets.h"
#include "tests/server/store.h"

namespace sketchd::fuzz {
namespace {

using Commands = std::vector<std::vector<std::string>>;

// The bytes arrive `step` at a time, and move each time. An error is a command
// of its own.
Commands CommandsIn(std::string_view bytes, size_t step) {
  Commands commands;
  redis::CommandReader reader;
  std::string unread;
  while (true) {
    const absl::StatusOr<size_t> length = reader.Read(unread, {1'000, 50});
    if (!length.ok())
      return commands.push_back({MessageOf(length.status())}), commands;
    Require(*length <= std::min<size_t>(unread.size(), 1'000));
    if (*length > 0)
      commands.emplace_back(reader.words().begin(), reader.words().end());
    if (*length == 0 && bytes.empty()) return commands;
    const std::string_view more = bytes.substr(0, *length == 0 ? step : 0);
    unread = unread.substr(*length).append(more);
    bytes.remove_prefix(more.size());
  }
}

// Takes one reply from the start.
void SkipReply(std::string_view& rest) {
  const size_t end = rest.find("\r\n");
  Require(end != rest.npos && end > 0 && end + 1 == rest.find('\n'));
  const char type = rest[0];
  const int64_t size = std::atoll(rest.data() + 1);
  rest.remove_prefix(end + 2);
  if (std::string_view("*~%").contains(type)) {
    for (int64_t left = type == '%' ? 2 * size : size; left > 0; --left)
      SkipReply(rest);
  } else if (!std::string_view("$=").contains(type)) {
    Require(std::string_view("+-:,#_").contains(type));
  } else if (size >= 0) {
    Require(rest.substr(size).starts_with("\r\n"));
    rest.remove_prefix(size + 2);
  }
}

// How the bytes are split makes no difference, each command gets one reply, and
// what was acknowledged is there after a restart.
void RunRedis(std::string_view bytes) {
  spdlog::set_level(spdlog::level::off);
  Commands commands = CommandsIn(bytes, SIZE_MAX);
  Require(commands == CommandsIn(bytes, 1 + bytes.size() / 64));

  Store store;
  MemoryBudget budget(1 << 20);
  const Access access;
  const ServerClock clock;
  Service service(budget, access, clock);
  service.Hold(0, store.partition());
  Traffic traffic(64 << 20, 1);
  redis::Door door{service, traffic};
  redis::Session session(door);
  for (std::string_view rest = bytes.substr(0, 1'000);;) {
    rest.remove_prefix(session.Take(rest));
    if (!session.has_round()) break;
    Require(WaitFor(session.Run()).ok());
    session.WriteReplies();
  }
  size_t replies = 0;
  for (std::string_view rest = session.replies(); !rest.empty(); ++replies)
    SkipReply(rest);
  commands = CommandsIn(bytes.substr(0, 1'000), SIZE_MAX);
  const bool is_cut_short = !commands.empty() && commands.back().size() == 1 &&
                            commands.back()[0].contains("at most");
  std::erase(commands, std::vector<std::string>());
  Require(replies == commands.size() || !session.is_open() || is_cut_short);
  Require(Store(store.files().Now()).ExportAll() == store.ExportAll());
}

Seeds RedisSeeds() {
  Seeds seeds;
  for (const char* script :
       {"HELLO 3;BF.RESERVE b 0.1 2 NONSCALING;BF.MADD b x y z;BF.INFO b;COPY "
        "b c;BF.SCANDUMP c 0;KEYS *",
        "CF.INSERTNX c CAPACITY 8 ITEMS x x;CF.COUNT c x;CF.DEL c x;EXPIRE c 9 "
        "NX;RENAME c d;TTL d;SCAN 0",
        "CMS.INITBYDIM m 9 2;MULTI;CMS.INCRBY m x 3;CMS.MERGE m 1 m WEIGHTS "
        "9;CMS.QUERY m x;EXEC;CMS.INFO m",
        "TOPK.RESERVE t 1;TOPK.ADD t b a;TOPK.QUERY t a;TOPK.LIST t;PFADD h "
        "x;PFMERGE g h;PFCOUNT g h;FLUSHDB",
        "TDIGEST.CREATE d;TDIGEST.ADD d 1 2;TDIGEST.MERGE e 1 d COMPRESSION "
        "20;TDIGEST.RANK e 1;TDIGEST.BYRANK e 1;"
        "TDIGEST.TRIMMED_MEAN e 0 0.5;TDIGEST.RESET e"}) {
    std::string lines;
    std::string arrays;
    for (const absl::string_view line : absl::StrSplit(script, ';')) {
      lines += std::string(line) + "\r\n";
      const std::vector<std::string> words = absl::StrSplit(line, ' ');
      arrays += std::format("*{}\r\n", words.size());
      for (const std::string& word : words)
        arrays += std::format("${}\r\n{}\r\n", word.size(), word);
    }
    seeds.insert(seeds.end(), {lines, arrays});
  }
  return seeds;
}

}  // namespace

Target Redis() { return {RunRedis, RedisSeeds}; }

}  // namespace sketchd::fuzz
