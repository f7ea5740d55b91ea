#include "core/base/envelope.h"
#include "core/blocklist/feed_builder.h"
#include "core/sketch/any_sketch.h"
#include "tests/fuzz/targets.h"
#include "tests/support/keys.h"

namespace sketchd::fuzz {
namespace {

constexpr Instant kNow{std::chrono::hours(1)};
constexpr Envelope kFilterEnvelope{"sketchdF", 1};

template <Stored S>
InputOf<S> InputFor(Items items) {
  if constexpr (std::same_as<S, TopK>) {
    return WeightedItems::Of(items, {}, false);
  } else if constexpr (std::same_as<InputOf<S>, WeightedValues>) {
    WeightedValues input;
    for (const Hash hash : HashItems(items, false))
      input.values.push_back(static_cast<double>(hash % 1'000));
    return input;
  } else if constexpr (std::same_as<S, LshIndex>) {
    return {{std::string(items[0]), Signature::Of(HashItems(items, false))}};
  } else if constexpr (std::same_as<S, Blocklist>) {
    static std::string records;
    blocklist::FeedBuilder feed;
    for (const std::string_view item : items)
      feed.Add(item, std::nullopt, 1).IgnoreError();
    feed.Add(std::format("192.0.2.0-192.0.2.{}", 1 + items.size() % 200),
             std::nullopt, 1)
        .IgnoreError();
    records = feed.Finish({}).value();
    return {blocklist::LoadSource{"feed", records, true}};
  } else {
    return {HashItems(items, false)};
  }
}

template <Stored S>
typename S::Question QuestionFor(Items items) {
  using Question = typename S::Question;
  if constexpr (std::same_as<Question, Hashes>) return HashItems(items, false);
  if constexpr (std::same_as<S, TopK>) return 5;
  if constexpr (std::same_as<Question, DistributionQuestion>)
    return {{0, 0.3, 1}, {500}};
  if constexpr (std::same_as<S, LshIndex>) return Nothing();
  if constexpr (std::same_as<S, Blocklist>) return {items.begin(), items.end()};
  return {};
}

void AddAndAsk(AnySketch& sketch, Items items) {
  VisitKind(sketch.spec().kind, [&]<class S>(const auto&) {
    Sketches<S> parts;
    sketch.AppendTo(parts, {INT64_MIN, INT64_MAX});
    static_cast<void>(S::Ask(parts, QuestionFor<S>(items)));
    sketch.Apply(ForKind<AnyInput, S>(InputFor<S>(items)), kNow).IgnoreError();
  });
}

std::string Saved(const AnySketch& sketch) {
  Writer writer;
  sketch.Save(writer);
  return std::move(writer).Finish();
}

void RequireRoundTrip(const AnySketch& sketch) {
  const std::string exported = sketch.Export();
  const absl::StatusOr<AnySketch> again = AnySketch::Import(exported);

  Require(again.value().Export() == exported);
}

// What loads must also work, and must save as something that loads: or an
// import could keep a server from starting again.
void RunSketch(std::string_view bytes) {
  static const Keys keys = Keys::Urls(0, 20);
  Reader reader(bytes);
  absl::StatusOr<AnySketch> sketch = AnySketch::Load(reader);
  if (!sketch.ok() || BytesAt(sketch->spec(), 0) > 100'000) return;
  RequireRoundTrip(*sketch);
  // The server refuses a window from the future.
  if (const auto held = sketch->held();
      held && held->last > sketch->spec().window->LiveAt(kNow).last)
    return;
  const AnySketch original = sketch->Clone();
  AddAndAsk(*sketch, keys);
  RequireRoundTrip(*sketch);
  sketch->Merge(original, kNow).IgnoreError();
  RequireRoundTrip(*sketch);
  sketch->stats(kNow);
}

Seeds SketchSeeds() {
  Seeds seeds;
  const AnySpec kinds[] = {
      BloomSpec{10, 0.01}, CuckooSpec{10, 0.01}, CountMinSpec{0.2, 0.8},
      HllSpec{0.1},        TopKSpec{1},          TDigestSpec{10},
      HistogramSpec{0.3},  MinHashSpec{0.1},     LshSpec{},
      BlocklistSpec{12}};
  for (const AnySpec& kind : kinds) {
    for (const SketchSpec& spec :
         {SketchSpec{kind}, {kind, WindowSpec{std::chrono::hours(1), 2}}}) {
      absl::StatusOr<AnySketch> sketch = AnySketch::Create(spec);
      for (size_t count = 3; sketch.ok() && count < 50; count *= 3) {
        AddAndAsk(*sketch, Keys::Urls(count / 2, count));
        seeds.push_back(Saved(*sketch));
      }
    }
  }
  return seeds;
}

// A filter, and the list that it came from after one more load.
const std::pair<blocklist::CompactFilter, Blocklist>& OldFilterAndList() {
  static const auto both = [] {
    Blocklist list = Blocklist::Create({.prefix_bits = 16}).value();
    list.Apply(InputFor<Blocklist>(Keys::Urls(0, 100))).value();
    const blocklist::CompactFilter old = list.filter();
    list.Apply(InputFor<Blocklist>(Keys::Urls(2, 100))).value();
    return std::pair(old, list);
  }();
  return both;
}

void RunFilterUpdate(std::string_view bytes) {
  static const Keys keys = Keys::Urls(0, 5);
  const blocklist::CompactFilter& old = OldFilterAndList().first;
  static const std::string before = old.Whole();
  blocklist::CompactFilter filter = old;
  const std::string update = kFilterEnvelope.Seal(
      bytes.size(),
      [&](Writer& writer) { writer.PutBytes(bytes.data(), bytes.size()); });
  if (!filter.Apply(update).ok()) return Require(filter.Whole() == before);
  filter.Screen(keys, [](size_t, const blocklist::Screened&) {});
  blocklist::CompactFilter again;
  Require(again.Apply(filter.Whole()).ok() && again.Whole() == filter.Whole());
}

Seeds FilterUpdateSeeds() {
  const auto& [old, list] = OldFilterAndList();
  Seeds seeds = {list.FilterUpdateFrom(0), list.FilterUpdateFrom(old.version()),
                 blocklist::CompactFilter().Whole()};
  for (std::string& seed : seeds) seed = seed.substr(12, seed.size() - 20);
  return seeds;
}

}  // namespace

Target Sketch() { return {RunSketch, SketchSeeds}; }
Target FilterUpdate() { return {RunFilterUpdate, FilterUpdateSeeds}; }

}  // namespace sketchd::fuzz
