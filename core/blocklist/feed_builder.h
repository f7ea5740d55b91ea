#ifndef SKETCHD_CORE_BLOCKLIST_FEED_BUILDER_H_
#define SKETCHD_CORE_BLOCKLIST_FEED_BUILDER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/blocklist/rule_set.h"

namespace sketchd::blocklist {

// For a canonical name. Any name without a dot is one.
bool IsPublicSuffix(std::string_view host);

// What became of the entries of a feed.
struct FeedReport {
  enum Fate {
    kAccepted,
    kDuplicate,
    kHeldBack,
    kUnsupported,
    kInvalid,
    kFates
  };
  static constexpr uint64_t kMaxNotesPerFate = 100;

  struct Note {
    Fate fate;
    uint64_t line;
    std::string text;  // Printable, and cut short if it is long.
    std::string reason;
  };

  // Counts an entry, and has a note on the first few of each fate but
  // kAccepted.
  void Record(Fate fate, uint64_t line, std::string_view text,
              std::string_view reason);

  std::array<uint64_t, kFates> counts{};
  std::vector<Note> notes;
};

// Turns a feed's entries into the records of a RuleSet.
class FeedBuilder {
 public:
  // As RuleParser::Parse, except that a path is never widened to its host, a
  // rule for a whole public suffix, or for reserved or too many addresses, is
  // held back, and with Scope::kAdblock the text is a line in that syntax.
  // RESOURCE_EXHAUSTED if the feed has become too large.
  absl::Status Add(std::string_view text, std::optional<Scope> scope,
                   uint64_t line);

  uint64_t bytes() const {
    return records_.size() + entries_.size() * sizeof(Entry) +
           identities_.size() * sizeof(identities_[0]) +
           cancelled_.capacity() * sizeof(Hash);
  }

  // Call it once. The rules in `held_back` are reported but kept, so that they
  // take effect if their host stops being protected. INVALID_ARGUMENT if there
  // are entries and none is a rule, since that is no feed.
  absl::StatusOr<std::string> Finish(const RuleSet& held_back);

  const FeedReport& report() const { return report_; }

 private:
  struct Entry {
    Hash key;
    uint32_t offset;
    // 0 for another spelling of an entry, which is not reported.
    uint32_t line;
  };

  Rule RuleOf(const Entry& entry) const {
    return *RuleSet::Iterator(&records_[entry.offset]);
  }
  // Each of these returns why the entry gives no rule, if it does not.
  absl::Status AddEntry(std::string_view text, std::optional<Scope> scope,
                        uint32_t line);
  absl::Status AddAdblockLine(std::string_view text, uint32_t line);
  absl::Status KeepUnlessTooWide(Rule rule, uint32_t line);

  void Keep(const Rule& rule, uint32_t line);
  void DropCancelled();

  RuleParser parser_;
  std::string pattern_text_;
  std::string records_;
  std::vector<Entry> entries_;
  // Of each line of Adblock, with its place in `entries_`; and those that
  // `badfilter` names.
  std::vector<std::pair<Hash, size_t>> identities_;
  absl::flat_hash_set<Hash> cancelled_;
  FeedReport report_;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_FEED_BUILDER_H_
