// The options of `create`, kind by kind, and of `expire`.

#include "cli/syntax.h"

namespace sketchd::cli {
namespace {

// Returns their group, of which at most one may be given.
CLI::App& AddExpiryOptions(CLI::App& app, v1::Expiry& expiry) {
  CLI::App& group = *app.add_option_group("Expiry", "When to delete it")
                         ->require_option(0, 1);
  const auto add = [&](const char* flag, const char* type, auto parse,
                       auto rule, const char* help) {
    const auto parse_rule =
        [=](const std::string& text) -> absl::StatusOr<v1::Expiry> {
      SKETCHD_ASSIGN_OR_RETURN(const auto parsed, parse(text));
      return rule(parsed);
    };
    AddParsed(group, flag, type, parse_rule, expiry, help);
  };
  add("--ttl", "DURATION", ParseDuration, client::ExpireAfter,
      "This long from now");
  add("--idle-ttl", "DURATION", ParseDuration, client::ExpireWhenIdle,
      "After this long without a write or a query");
  add("--expire-at", "TIME", ParseInstant, client::ExpireAt, "At this time");
  return group;
}

// A kind's command, and the spec that its options fill.
template <Stored S>
struct KindCommand {
  void Count(const char* flag, uint64_t& field, const char* help) const {
    AddParsed(app, flag, "N", ParseCount, field, help);
  }
  void Fraction(const char* flag, double& field, const char* help) const {
    app.add_option(flag, field, help)->capture_default_str();
  }
  void MaxBytes(const std::string& by_default) const {
    AddParsed(app, "--max-bytes", "SIZE", ParseBytes, spec.max_bytes,
              "Where growth stops; by default " + by_default);
  }

  CLI::App& app;
  typename S::Spec& spec;
};

template <Stored S>
KindCommand<S> AddKind(const Commands& kinds, const std::string& help,
                       const std::string& example) {
  const std::string kind(S::kName);
  CLI::App& app =
      kinds.AddNamed(Create, kind, help, "create " + kind + " " + example);
  const auto spec = std::make_shared<typename S::Spec>();
  const auto window = std::make_shared<WindowSpec>();
  if constexpr (requires { spec->ignore_case; }) {
    app.add_flag("--ignore-case", spec->ignore_case, "Treat Whale as whale");
  }
  if constexpr (Mergeable<S>) {
    CLI::Option* length =
        AddParsed(app, "--window", "DURATION", ParseDuration, window->length,
                  "Forget items after this long");
    AddParsed(app, "--slices", "N", ParseCount, window->slices,
              "The steps in which the window slides; by default 12")
        ->needs(length);
  }
  AddExpiryOptions(app, kinds.args.expiry);
  app.parse_complete_callback([&args = kinds.args, spec, window] {
    args.spec.kind = *spec;
    if (window->length > Duration()) args.spec.window = *window;
  });
  return {app, *spec};
}

template <Filter S>
void AddFilter(const Commands& kinds, const std::string& help,
               const std::string& example) {
  const auto filter = AddKind<S>(kinds, help, example);
  filter.Count("--capacity", filter.spec.capacity,
               "Distinct items before it grows; by default 1M");
  filter.Fraction("--error", filter.spec.error, "The rate of false positives");
  filter.app.add_flag("--fixed", filter.spec.fixed,
                      "Refuse items past the capacity");
  filter.MaxBytes("1G, or 8 times the first size");
}

void AddCountMin(const Commands& kinds) {
  struct Bound {
    uint64_t total = 0;
    uint64_t overcount = 0;
  };
  const auto bound = std::make_shared<Bound>();
  const auto counts = AddKind<CountMin>(kinds, "How often was this item added?",
                                        "views --total 1B --overcount 100");
  counts.Fraction("--error", counts.spec.error,
                  "The overcount, as a share of the total");
  counts.Count("--total", bound->total, "The total weight that you expect");
  counts.Count("--overcount", bound->overcount,
               "How far over a count may be at that total");
  counts.Fraction("--confidence", counts.spec.confidence,
                  "The chance that a count is within the error");
  CLI::Option* total = counts.app.get_option("--total")
                           ->needs("--overcount")
                           ->excludes("--error");
  counts.app.get_option("--overcount")->needs(total);
  counts.app.final_callback([&args = kinds.args, bound, total] {
    if (total->empty()) return;
    if (bound->overcount == 0 || bound->overcount >= bound->total) {
      throw CLI::ValidationError("--overcount",
                                 "must be above 0 and below --total");
    }
    std::get<CountMinSpec>(args.spec.kind).error =
        static_cast<double>(bound->overcount) /
        static_cast<double>(bound->total);
  });
}

}  // namespace

void DeclareCreation(const Commands& commands) {
  const Commands kinds{
      *commands.parent.add_subcommand("create", "Create a sketch")
           ->require_subcommand(1),
      commands.args};
  AddFilter<BloomFilter>(kinds, "Was this item added?",
                         "seen --capacity 10M --error 1e-4");
  AddFilter<CuckooFilter>(kinds, "Is this item in the set? It can be removed",
                          "sessions --capacity 10M");
  AddCountMin(kinds);

  const auto hll = AddKind<HyperLogLog>(
      kinds, "How many distinct items were added?", "visitors --window 1h");
  hll.Fraction("--error", hll.spec.error, "The relative standard error");

  const auto top =
      AddKind<TopK>(kinds, "Which items were added most?", "trending -k 100");
  top.Count("-k", top.spec.k, "The most rows to ask for; by default 100");

  const auto histogram = AddKind<Histogram>(
      kinds, "What value is at this quantile, within a share of it?",
      "latency --window 1h");
  histogram.Fraction("--error", histogram.spec.error,
                     "The relative error of a quantile");

  const auto digest = AddKind<TDigest>(
      kinds, "What value is at this quantile, within a share of the rank?",
      "prices");
  digest.Count("--compression", digest.spec.compression,
               "Size and accuracy grow with it; by default 200");

  const auto set = AddKind<MinHash>(kinds, "How alike are two sets?",
                                    "readers:news --error 0.01");
  set.Fraction("--error", set.spec.error, "The standard error of a similarity");

  const auto index = AddKind<LshIndex>(
      kinds, "Which documents are nearly the same?", "pages --threshold 0.8");
  index.Fraction("--threshold", index.spec.threshold,
                 "The least Jaccard similarity of a match");
  index.Count("--shingle-words", index.spec.shingle_words,
              "A text stands for its runs of this many words; by default 3");
  index.MaxBytes("64G");

  const auto list = AddKind<Blocklist>(
      kinds, "Is this URL blocked? `blocklist load` also creates one",
      "malware");
  list.Count("--prefix-bits", list.spec.prefix_bits,
             "The length of the hashes in its filter; by default 40");

  CLI::App& expire =
      commands.AddNamed(Expire, "expire", "Set when a sketch is deleted",
                        "expire visitors:mon --ttl 7d");
  AddExpiryOptions(expire, commands.args.expiry)
      .require_option(1)
      ->add_flag("--never")
      ->description("Keep it");
}

}  // namespace sketchd::cli
