#include "core/blocklist/compact_filter.h"

#include "core/base/envelope.h"
#include "core/blocklist/pattern.h"

namespace sketchd::blocklist {
namespace {

constexpr Envelope kEnvelope{"sketchdF", 1};

// The bits of Header::flags.
constexpr uint32_t kHasPatterns = 1;
constexpr uint32_t kHasEdges = 2;

struct Header {
  uint32_t prefix_bits = 0;
  uint32_t flags = 0;
  Version from = 0;
  Version to = 0;
  uint64_t digest = 0;  // Of the result.
};

}  // namespace

bool CompactFilter::IsUpdate(std::string_view bytes) {
  return bytes.starts_with(kEnvelope.magic);
}

Screened* CompactFilter::Begin(std::string_view url, Screened& screened) const {
  screened.keys.clear();
  screened.valid = screened.url.Parse(url);
  if (screened.valid) AppendKeys(screened.url, screened.keys);
  if (screened.valid && has_patterns_)
    AppendPatternKeys(screened.url, screened.keys);
  for (const Hash key : screened.keys) prefixes_.Prefetch(key);
  return &screened;
}

const Screened& CompactFilter::Finish(Screened& screened) const {
  screened.hits.clear();
  for (const Hash key : screened.keys) {
    if (prefixes_.Contains(key)) screened.hits.push_back(key);
  }
  screened.is_in_range =
      screened.url.is_address() && screened.valid && !ranges_.empty() &&
      ranges_.Flags(Address::Parse(screened.url.host()).value_or(Address()));
  return screened;
}

void CompactFilter::Advance(std::span<const uint64_t> toggles,
                            Version version) {
  const auto edges = std::ranges::lower_bound(toggles, RangeFilter::kEdgeBit);
  prefixes_.Toggle({toggles.begin(), edges});
  ranges_.Toggle({edges, toggles.end()});
  version_ = version;
}

std::string CompactFilter::Update(Version from,
                                  std::span<const uint64_t> toggles) const {
  CompactFilter toggled(prefixes_.bits());
  toggled.Advance(toggles, version_);
  return Seal(from, toggled);
}

std::string CompactFilter::Seal(Version from,
                                const CompactFilter& toggled) const {
  const bool has_edges = !toggled.ranges_.empty();
  const uint64_t bytes = toggled.prefixes_.bytes() + toggled.ranges_.bytes();
  return kEnvelope.Seal(bytes, [&](Writer& writer) {
    writer.Put(Header{static_cast<uint32_t>(prefixes_.bits()),
                      has_patterns_ * kHasPatterns + has_edges * kHasEdges,
                      from, version_, digest()});
    toggled.prefixes_.Save(writer);
    if (has_edges) RangeFilter::Save(toggled.ranges_.edges(), writer);
  });
}

absl::Status CompactFilter::Apply(std::string_view update) {
  CompactFilter next = *this;
  const absl::Status status = kEnvelope.Open(update, [&](Reader& reader) {
    const auto [bits, flags, from, to, digest] = reader.Get<Header>();
    if (from == 0)
      next = CompactFilter(
          std::clamp<uint64_t>(bits, PrefixSet::kMinBits, PrefixSet::kMaxBits));
    constexpr std::string_view kMismatch = "they are for another filter";
    if (!reader.Expect(from == next.version_ && bits == next.prefixes_.bits(),
                       kMismatch))
      return;
    next.prefixes_.Toggle(PrefixSet::Load(bits, reader));
    if (flags & kHasEdges) next.ranges_.Toggle(RangeFilter::Load(reader));
    next.version_ = to;
    next.has_patterns_ = flags & kHasPatterns;
    reader.Expect(flags <= (kHasPatterns | kHasEdges),
                  "they need a newer sketchd");
    reader.Expect(digest == next.digest(), kMismatch);
  });
  if (status.ok()) *this = next;
  return Annotate(status, "the bytes are not an update to this filter");
}

}  // namespace sketchd::blocklist
