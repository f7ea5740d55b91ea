#include "cli/resolver_feeds.h"

#include <algorithm>
#include <array>
#include <format>
#include <ranges>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/zone.h"
#include "core/base/text.h"
#include "core/blocklist/characters.h"

namespace sketchd::cli {
namespace {

using Words = std::vector<std::string_view>;

constexpr char kGivesAnAddress[] = "an address for a host, not a block";
constexpr char kForwards[] = "forwards a name, and does not block it";
constexpr char kPermits[] = "lets a name through";
constexpr char kRedirects[] = "sends a name to another, which may be no block";
constexpr char kOtherSetting[] = "a setting that blocks no name";

std::string Lower(std::string_view text) {
  return absl::AsciiStrToLower(std::string(text));
}

// A line's key and value, on each side of `mark`.
std::pair<std::string_view, std::string_view> SplitAt(std::string_view line,
                                                      char mark) {
  const size_t place = std::min(line.find(mark), line.size());
  return {Trim(line.substr(0, place)),
          Trim(line.substr(std::min(place + 1, line.size())))};
}

// These two take `address`, `server` or `local`, and
// "/a.example/b.example/TARGET".
const char* ReasonToPermit(std::string_view key, std::string_view value) {
  const std::string_view target = Trim(value.substr(value.rfind('/') + 1));
  if (target.empty()) return nullptr;
  // For a server, "#" means the usual ones.
  if (key != "address") return kForwards;
  return target == "#" || IsSink(target) ? nullptr : kGivesAnAddress;
}

void ReadDnsmasqDomains(FeedLine line, std::string_view key,
                        std::string_view value, Zone& zone,
                        client::Feed& feed) {
  const Words names = Split(value.substr(0, value.rfind('/')), "/");
  if (names.empty())
    return feed.Record(blocklist::FeedReport::kInvalid, line.text, line.number,
                       "a line with no name between slashes");
  const char* reason = ReasonToPermit(key, value);
  for (const std::string_view name : names) {
    if (name.starts_with("*.")) {
      zone.Decide(name.substr(2), Zone::kSubdomains, line, reason);
    } else if (name == "#" || name.starts_with('*')) {
      feed.AddUnsupported(line.text, line.number, "a pattern");
    } else {
      zone.Decide(name, Zone::kDomain, line, reason);
    }
  }
}

// "a.example,b.example,0.0.0.0,::", perhaps with a time to live.
void ReadDnsmasqHosts(FeedLine line, std::string_view value, Zone& zone) {
  Words names = Split(value, ", \t");
  const auto addresses =
      std::ranges::partition(names, [](std::string_view word) {
        return !word.contains(':') && !blocklist::EndsInNumber(word);
      });
  const bool blocks = !addresses.empty() &&
                      std::ranges::all_of(addresses, [](std::string_view word) {
                        return IsSink(word) || blocklist::kDigits.HasAll(word);
                      });
  for (const std::string_view name :
       std::span(names.begin(), addresses.begin()))
    zone.Decide(name, Zone::kName, line, blocks ? nullptr : kGivesAnAddress);
}

// What a DNS record says after its owner.
struct RecordData {
  // Any time to live and class are skipped.
  static RecordData Of(std::span<const std::string_view> words) {
    while (!words.empty() && IsTtlOrClass(words[0])) words = words.subspan(1);
    return {words.empty() ? "" : Lower(words[0]),
            words.size() > 1 ? Lower(words[1]) : ""};
  }

  static bool IsTtlOrClass(std::string_view word) {
    constexpr blocklist::Characters kTtlCharacters("09", "smhdwSMHDW");
    return Lower(word) == "in" ||
           (absl::ascii_isdigit(word[0]) && kTtlCharacters.HasAll(word));
  }

  bool is_address() const { return type == "a" || type == "aaaa"; }
  // Whether it says where the name leads.
  bool leads() const { return is_address() || type == "cname"; }
  // Null if it leads nowhere.
  const char* ReasonToPermit() const {
    return !is_address()   ? kRedirects
           : IsSink(value) ? nullptr
                           : kGivesAnAddress;
  }

  std::string type;
  std::string value;
};

// The words of a `local-zone` or `local-data` line, or none for another key.
Words UnboundWords(std::string_view line, std::string_view wanted) {
  line = Trim(line.substr(line.starts_with("server:") ? 7 : 0));
  const auto [key, value] = SplitAt(line.substr(0, line.find('#')), ':');
  return key == wanted ? Split(value, " \t\"'") : Words();
}

// The types of zone that answer for names that they have no data for, and those
// that resolve them.
constexpr std::array kClosedZones = {
    "always_deny",   "always_nodata", "always_null", "always_nxdomain",
    "always_refuse", "deny",          "inform_deny", "inform_redirect",
    "redirect",      "refuse",        "static"};
constexpr std::array kOpenZones = {
    "always_transparent", "block_a",        "inform", "nodefault", "noview",
    "transparent",        "typetransparent"};

// The lines that hold for all of Unbound's clients. The rest are reported if
// there is a `feed`.
std::generator<FeedLine> LinesOutsideViews(std::string_view text,
                                           client::Feed* feed) {
  bool is_in_view = false;
  for (const FeedLine line : EntriesOf(text)) {
    const std::string_view setting = WithoutRemark(line.text);
    if (setting.ends_with(':') || setting.starts_with("server:"))
      is_in_view = setting == "view:";
    if (!is_in_view && setting != "server:") co_yield line;
    if (is_in_view && feed != nullptr)
      feed->AddUnsupported(line.text, line.number,
                           "in a view, which is for only some clients");
  }
}

class UnboundReader {
 public:
  // What a line means depends on others, wherever they stand.
  UnboundReader(std::string_view text, client::Feed& feed)
      : feed_(feed), zone_(feed) {
    for (const FeedLine line : LinesOutsideViews(text, nullptr)) {
      if (const Words words = UnboundWords(line.text, "local-zone");
          words.size() == 2)
        zone_types_[CanonicalName(words[0])] = words[1];
      const Words words = UnboundWords(line.text, "local-data");
      if (words.empty()) continue;
      const RecordData data = RecordData::Of(std::span(words).subspan(1));
      if (data.leads() && data.ReasonToPermit() != nullptr)
        reasons_to_permit_[CanonicalName(words[0])] = data.ReasonToPermit();
    }
  }

  void Read(FeedLine line) {
    if (const Words zone = UnboundWords(line.text, "local-zone"); !zone.empty())
      return ReadZone(zone, line);
    if (const Words data = UnboundWords(line.text, "local-data"); !data.empty())
      return ReadData(data, line);
    feed_.AddUnsupported(line.text, line.number, kOtherSetting);
  }

  void Finish() { zone_.Finish(); }

 private:
  void ReadZone(const Words& words, FeedLine line) {
    const std::string_view type = words.size() == 2 ? words[1] : "";
    if (std::ranges::contains(kOpenZones, type))
      return zone_.Decide(words[0], Zone::kDomain, line, kPermits);
    if (!std::ranges::contains(kClosedZones, type))
      return feed_.Record(blocklist::FeedReport::kInvalid, line.text,
                          line.number, "not one name and a type of zone");
    // Data for a redirect's name is the answer for all under it too.
    zone_.Decide(words[0], Zone::kDomain, line,
                 type.ends_with("redirect")
                     ? reasons_to_permit_[CanonicalName(words[0])]
                     : nullptr);
  }

  void ReadData(const Words& words, FeedLine line) {
    const RecordData data = RecordData::Of(std::span(words).subspan(1));
    const std::string_view type = ZoneTypeAround(CanonicalName(words[0]));
    if (!data.leads() || type.starts_with("always_")) {
      feed_.AddUnsupported(
          line.text, line.number,
          data.leads() ? "data that its zone ignores" : kOtherSetting);
    } else if (!type.ends_with("redirect")) {
      zone_.Decide(words[0], Zone::kName, line, data.ReasonToPermit());
    } else if (data.ReasonToPermit() != nullptr) {
      feed_.AddUnsupported(line.text, line.number, data.ReasonToPermit());
    } else {
      feed_.Record(blocklist::FeedReport::kAccepted, line.text, line.number);
    }
  }

  std::string_view ZoneTypeAround(std::string name) const {
    while (!zone_types_.contains(name)) {
      if (!name.contains('.')) return "";
      name.erase(0, name.find('.') + 1);
    }
    return zone_types_.at(name);
  }

  client::Feed& feed_;
  Zone zone_;
  absl::flat_hash_map<std::string, std::string_view> zone_types_;
  absl::flat_hash_map<std::string, const char*> reasons_to_permit_;
};

// Reads a response policy zone, record by record.
class RpzReader {
 public:
  explicit RpzReader(client::Feed& feed) : feed_(feed), zone_(feed) {}

  // `line` is the record's first.
  void Read(std::span<const std::string_view> words, FeedLine line,
            bool is_indented) {
    if (Lower(words[0]) == "$ttl") return;
    if (Lower(words[0]) == "$origin" && words.size() > 1)
      return void(origin_ = Absolute(words[1]));
    if (words[0].starts_with('$'))
      return feed_.AddUnsupported(line.text, line.number, "a directive");
    // An indented record has the owner of the last, but an indented file is
    // still read.
    if (!is_indented ||
        !(RecordData::IsTtlOrClass(words[0]) || IsType(words[0]))) {
      owner_ = Absolute(words[0]);
      words = words.subspan(1);
    }
    const RecordData data = RecordData::Of(words);
    if (data.type == "soa") apex_ = owner_;
    if (data.type == "soa" || owner_ == apex_) return;
    if (data.value.empty())
      return feed_.Record(blocklist::FeedReport::kInvalid, line.text,
                          line.number, "not a record");
    if (!data.leads())
      return feed_.AddUnsupported(line.text, line.number,
                                  "a record that is no policy");
    AddPolicy(Trigger(), ReasonToPermit(data), line);
  }

  void Finish() { zone_.Finish(); }

  static bool IsType(std::string_view word) {
    return std::ranges::contains(
        std::array{"a", "aaaa", "cname", "ns", "soa", "txt"}, Lower(word));
  }

 private:
  // Without a final dot. A file may leave its own name to the resolver, and
  // then that is empty.
  std::string Absolute(std::string_view name) const {
    if (name == "@") return origin_;
    if (name.ends_with('.')) return Lower(name.substr(0, name.size() - 1));
    return origin_.empty() ? Lower(name)
                           : std::format("{}.{}", Lower(name), origin_);
  }

  // The owner, without the zone's name.
  std::string_view Trigger() const {
    const std::string suffix = '.' + apex_.value_or(origin_);
    return std::string_view(owner_).substr(
        0, owner_.size() - (owner_.ends_with(suffix) ? suffix.size() : 0));
  }

  static const char* ReasonToPermit(const RecordData& data) {
    if (data.value == "." || data.value == "*." || data.value == "rpz-drop.")
      return nullptr;
    return data.value.starts_with("rpz-") ? kPermits : data.ReasonToPermit();
  }

  void AddPolicy(std::string_view trigger, const char* reason, FeedLine line) {
    if (trigger.ends_with(".rpz-ip"))
      return zone_.DecideRange(RangeOf(trigger), line, reason);
    if (trigger.substr(trigger.rfind('.') + 1).starts_with("rpz-") ||
        trigger == "*")
      return feed_.AddUnsupported(
          line.text, line.number,
          "a policy for name servers, clients or all names");
    const bool is_wildcard = trigger.starts_with("*.");
    zone_.Decide(trigger.substr(is_wildcard ? 2 : 0),
                 is_wildcard ? Zone::kSubdomains : Zone::kName, line, reason);
  }

  // "24.0.2.0.192.rpz-ip" is 192.0.2.0/24, and "32.zz.db8.2001.rpz-ip" is
  // 2001:db8::/32.
  static std::string RangeOf(std::string_view trigger) {
    const Words labels = Split(trigger, ".");
    if (labels.size() < 3) return std::string(trigger);
    const auto parts =
        std::span(labels).subspan(1, labels.size() - 2) | std::views::reverse;
    const bool is_v4 = parts.size() == 4 && !trigger.contains("zz");
    return std::format(
        "{}/{}",
        absl::StrReplaceAll(Joined(parts, is_v4 ? "." : ":"),
                            {{":zz:", "::"}, {":zz", "::"}, {"zz:", "::"}}),
        labels[0]);
  }

  client::Feed& feed_;
  Zone zone_;
  std::string origin_;
  std::optional<std::string> apex_;
  std::string owner_;
};

// Without its comment, and without quoted text, which no policy has.
std::string_view RecordPart(std::string_view line) {
  return line.substr(0, line.find_first_of(";#\""));
}

}  // namespace

bool LooksLikeDnsmasq(std::string_view line) {
  const auto [key, value] = SplitAt(line, '=');
  return key == "host-record" ||
         ((key == "address" || key == "server" || key == "local") &&
          value.starts_with('/'));
}

bool LooksLikeUnbound(std::string_view line) {
  return !UnboundWords(line, "local-zone").empty() ||
         !UnboundWords(line, "local-data").empty();
}

bool LooksLikeRpz(std::string_view line) {
  const Words words = Split(RecordPart(line), " \t(");
  if (words.size() < 3) return false;
  const RecordData data = RecordData::Of(std::span(words).subspan(1));
  return data.type == "soa" || data.type == "cname" ||
         (data.is_address() && IsSink(data.value));
}

void ReadDnsmasq(std::string_view text, client::Feed& feed) {
  Zone zone(feed);
  const uint64_t last = std::ranges::count(text, '\n');
  std::pair<std::string_view, std::string_view> previous;
  for (const FeedLine line : EntriesOf(text)) {
    const auto [key, value] = SplitAt(WithoutRemark(line.text), '=');
    const auto [key_before, value_before] =
        std::exchange(previous, {key, value});
    if (!LooksLikeDnsmasq(line.text)) {
      feed.AddUnsupported(line.text, line.number, kOtherSetting);
    } else if (line.number == last && value.ends_with('/') &&
               key == key_before &&
               ReasonToPermit(key, value_before) != nullptr) {
      feed.AddUnsupported(
          line.text, line.number,
          "perhaps a line like the one before, cut short; block with local=");
    } else if (key == "host-record") {
      ReadDnsmasqHosts(line, value, zone);
    } else {
      ReadDnsmasqDomains(line, key, value, zone, feed);
    }
  }
  zone.Finish();
}

void ReadUnbound(std::string_view text, client::Feed& feed) {
  UnboundReader reader(text, feed);
  for (const FeedLine line : LinesOutsideViews(text, &feed)) reader.Read(line);
  reader.Finish();
}

absl::Status ReadRpz(std::string_view text, client::Feed& feed) {
  RpzReader reader(feed);
  Words words;
  FeedLine first;
  bool is_open = false;
  for (const FeedLine line : LinesOf(text)) {
    if (IsComment(Trim(line.text))) continue;
    const std::string_view part = RecordPart(Trim(line.text));
    if (!is_open) first = line;
    words.append_range(Split(part, " \t()"));
    is_open = (is_open || part.contains('(')) &&
              !line.text.substr(0, line.text.find(';')).contains(')');
    if (is_open || words.empty()) continue;
    reader.Read(std::exchange(words, {}), {Trim(first.text), first.number},
                absl::ascii_isblank(first.text[0]));
  }
  if (is_open)
    return InvalidArgument(
        "line {}: a bracket is never closed, so the zone is damaged or cut "
        "short",
        first.number);
  reader.Finish();
  return absl::OkStatus();
}

}  // namespace sketchd::cli
