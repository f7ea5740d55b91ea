// A blocklist answers "is this URL blocked, and by which rule?".
//
// Guarantee: the answer is exact. A compact filter clears most URLs, and the
//   rules themselves confirm each of its hits. Stats::error is the chance that
//   the filter flags one key of an innocent URL, and Stats::items the rules.
// Layout: a set of rules for each source, three of the operator's own, and one
//   filter for all. They never change once made, so a copy of a list is cheap,
//   and a change can be made on a copy while the original answers.
// Cost: each rule's text and 15 bytes. The rules that a source's last load
//   changed are kept too, for rollback.

#ifndef SKETCHD_CORE_BLOCKLIST_BLOCKLIST_H_
#define SKETCHD_CORE_BLOCKLIST_BLOCKLIST_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/blocklist/filter_history.h"
#include "core/blocklist/rule_set.h"
#include "core/sketch/common.h"

namespace sketchd {

struct BlocklistSpec {
  uint64_t prefix_bits = 40;  // Each one more halves the filter's false hits.

  static constexpr std::array kFieldNames = {"prefix_bits"};
  bool operator==(const BlocklistSpec&) const = default;
};

namespace blocklist {

// What a match gives as the source of the operator's own rules.
inline constexpr std::string_view kOperator = "operator";

// The operator's own sets. Of block and allow rules, the narrowest that covers
// a URL wins, and either beats every source. A source's rule for the whole of a
// protected host has no effect.
enum class Own : uint8_t { kBlocked, kAllowed, kProtected };

// The changes are part of the stored format. `records` are a RuleSet's.
struct LoadSource {
  std::string source;
  std::string_view records;
  bool allow_shrink = false;  // To no rules, or under half as many.
};
// The same from a file. Two folders may each have a file of one name.
struct LoadFile {
  LoadSource load;
  uint64_t folder = 0;       // A hash of its path.
  bool names_source = true;  // Rather than the user.
};
struct DropSource {
  std::string source;
};
// Undoes a source's last load, once.
struct RollBack {
  std::string source;  // Empty means the one loaded last.
};
// Blocking a rule stops allowing it, and the reverse.
struct EditOwn {
  Own set = Own::kBlocked;
  bool remove = false;
  std::string_view records;
};

struct Change {
  std::variant<LoadSource, DropSource, RollBack, EditOwn, LoadFile> what;
  // The least version that the list may have afterwards.
  Version stamp = 0;
};

struct Changed {
  Version version = 0;
  std::string source;
  uint64_t added = 0;
  uint64_t removed = 0;
};

enum class Verdict : uint8_t {
  kClean,
  kBlocked,
  kAllowed,
  kInvalid,
  kUnconfirmed,  // Only from a mirror: the list could not be asked.
};

struct Match {
  size_t index = 0;  // Of the URL.
  Scope scope = Scope::kUrl;
  std::string rule;
  std::string source;

  bool operator==(const Match&) const = default;
};

// What a rule that covers a URL does about it.
enum class Standing : uint8_t {
  kBlocks,
  kAllows,
  kHeldBack,
  kExcepts,
  kLifted
};

struct Cover {
  Match match;
  Standing standing = Standing::kBlocks;
};

struct Verdicts {
  std::vector<Verdict> verdicts;
  std::vector<Match> matches;  // For those blocked or allowed, in order.
  Version version = 0;
};

struct Source {
  RuleSet rules;
  Version loaded = 0;
  // For rollback: the rules that the last load added or removed, and the
  // version of the load before it. If that is 0, this was the first and all
  // were added.
  struct Undo {
    RuleSet changed;
    Version loaded = 0;
  };
  std::optional<Undo> undo;
  std::optional<uint64_t> folder;  // Of its last LoadFile.
};

inline absl::Status NoSuchSource(std::string_view name) {
  return NotFound("the list has no source named {}", Quoted(name));
}

}  // namespace blocklist

// Models CopyOnWrite; concepts.h has the contract of the uncommented methods.
class Blocklist {
 public:
  using Spec = BlocklistSpec;
  using Input = blocklist::Change;
  using Receipt = blocklist::Changed;
  using Question = std::vector<std::string_view>;
  using Answer = blocklist::Verdicts;
  using Sources = std::map<std::string, blocklist::Source>;
  static constexpr std::string_view kName = "blocklist";
  static constexpr bool kCopiesShareMemory = true;

  // It starts out protecting some well-known shared hosts.
  static absl::StatusOr<Blocklist> Create(const Spec& spec);

  blocklist::Verdicts Check(Items urls) const;
  // Every rule that covers one of them, whether it decides or not.
  std::vector<blocklist::Cover> Explain(Items urls) const;
  // The update that brings a copy of the filter at `version` up to date: a
  // delta if the changes since then are known, or else all of it.
  std::string FilterUpdateFrom(blocklist::Version version) const;

  const blocklist::CompactFilter& filter() const { return filter_; }
  const Sources& sources() const { return sources_; }
  const blocklist::RuleSet& own(blocklist::Own set) const {
    return own_[static_cast<size_t>(set)];
  }
  // The rules that would block the whole of a protected host.
  const blocklist::RuleSet& held_back() const { return held_back_; }
  // Of a source's rule: it is no exception, and is not held back.
  bool Blocks(const blocklist::Rule& rule) const;

  absl::StatusOr<Receipt> Apply(const Input& change);
  // NOT_FOUND for no list, since that is not the same as an empty one.
  static absl::StatusOr<Answer> Ask(Union<Blocklist> lists,
                                    const Question& urls);

  const Spec& spec() const { return spec_; }
  Stats stats() const;
  Fill fill() const { return {stats().bytes, stats().bytes}; }

  static absl::Status CheckSourceName(std::string_view name);
  static absl::StatusOr<Spec> Resolve(const Spec& spec);
  static std::string Guarantee(const Spec& spec);
  // The operator's own edits count as no load, so they go on when memory is
  // short.
  static absl::StatusOr<uint64_t> LoadOf(const Spec& spec, const Input& change);
  static uint64_t BytesAt(const Spec& spec, uint64_t load);

  void Save(Writer& writer) const;
  static Blocklist Load(const Spec& spec, Reader& reader);

 private:
  explicit Blocklist(const Spec& spec)
      : spec_(spec), filter_(spec.prefix_bits) {}

  struct Made {
    Receipt receipt;
    blocklist::RuleSet
        touched;  // The rules that may have gained or lost effect.
  };

  // Each makes its change, but for the filter, or on an error nothing.
  absl::StatusOr<Made> Make(const blocklist::LoadSource& load,
                            blocklist::Version version,
                            const blocklist::LoadFile* file = nullptr);
  absl::StatusOr<Made> Make(const blocklist::LoadFile& file,
                            blocklist::Version version);
  absl::StatusOr<Made> Make(const blocklist::DropSource& drop,
                            blocklist::Version version);
  absl::StatusOr<Made> Make(const blocklist::RollBack& rollback,
                            blocklist::Version version);
  absl::StatusOr<Made> Make(const blocklist::EditOwn& edit,
                            blocklist::Version version);

  // The prefixes of `touched` that the filter has and should not, or the
  // reverse.
  blocklist::Prefixes WrongInFilter(const blocklist::RuleSet& touched) const;
  bool BlocksWithPrefix(uint64_t prefix) const;
  // The same for edges.
  blocklist::RangeFilter::Edges WrongEdges() const;

  bool HasPatterns() const;
  std::optional<blocklist::Verdict> MatchOwn(const blocklist::Screened& url,
                                             blocklist::Match& match) const;
  // Whether a source's rule blocks the URL, after that source's exceptions.
  bool Decides(const blocklist::RuleSet& rules, const blocklist::Rule& rule,
               const blocklist::Screened& url) const;
  // Each finds the narrowest rule by which a source blocks the URL. Any other
  // rule is narrower than a range.
  bool MatchSources(const blocklist::Screened& url,
                    blocklist::Match& match) const;
  bool MatchRanges(const blocklist::Screened& url,
                   blocklist::Match& match) const;

  Spec spec_;
  Sources sources_;
  std::string last_loaded_;  // Empty if that load is gone.
  std::array<blocklist::RuleSet, 3> own_;
  blocklist::RuleSet held_back_;
  blocklist::CompactFilter filter_;
  blocklist::FilterHistory history_;
};

}  // namespace sketchd

#endif  // SKETCHD_CORE_BLOCKLIST_BLOCKLIST_H_
