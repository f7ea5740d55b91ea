#ifndef SKETCHD_CLI_ZONE_H_
#define SKETCHD_CLI_ZONE_H_

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "cli/feed_lines.h"
#include "core/blocklist/address.h"

namespace sketchd::cli {

// Gathers what a resolver's file says of names, and turns it into rules. In
// such a file the line for the longest name decides, wherever it stands. So a
// line that lets a name through is an exception if a wider line blocks it, and
// otherwise is reported as having no effect.
class Zone {
 public:
  enum Reach : uint8_t {
    kName = 1,
    kSubdomains = 2,
    kDomain = kName | kSubdomains
  };

  explicit Zone(client::Feed& feed) : feed_(feed) {}

  // Blocks, unless there is a `reason` to permit. The line's text must outlive
  // this. A line for a name alone, or for its subdomains alone, beats one for
  // its domain. If equals disagree, neither blocks.
  void Decide(std::string_view name, Reach reach, FeedLine line,
              const char* reason);
  // The same for a block of addresses, where the longest prefix decides.
  void DecideRange(std::string_view cidr, FeedLine line, const char* reason);

  // Adds the rules to the feed.
  void Finish();

 private:
  struct Statement {
    bool is_made() const { return line.number != 0; }
    bool blocks() const { return reason == nullptr; }

    FeedLine line;
    Reach reach = kDomain;
    const char* reason = nullptr;  // Why it is no block.
  };
  struct Entry {
    std::string name;
    Statement of_name;
    Statement of_subdomains;
  };
  // A blocklist::Effect's number, or kNone where no rule applies. Each
  // overrules those before it, and they block and permit in turn.
  using Level = int;
  static constexpr Level kNone = -1;

  // What the domains above `name` give it.
  Level LevelAbove(std::string_view name) const;
  void AddRules(const Entry& entry);
  void AddRanges();
  void ReportNoEffect(const Statement& statement);
  void AddRule(std::string_view name, blocklist::Scope scope, Level level,
               FeedLine line);

  client::Feed& feed_;
  std::deque<Entry> entries_;  // In the order of their lines.
  absl::flat_hash_map<std::string_view, Entry*> by_name_;
  std::vector<std::pair<blocklist::AddressRange, Statement>> ranges_;
};

// In lower case and punycode, without a final dot. Empty if it is no name.
std::string CanonicalName(std::string_view name);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ZONE_H_
