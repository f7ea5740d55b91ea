// BF.* and CF.*

#include <algorithm>

#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kBloom{.group = "bf",
                        .kind = "bloom",
                        .missing = "ERR not found",
                        .exists = "ERR item exists",
                        .full = "ERR non scaling filter is full"};
constexpr Family kCuckoo{.group = "cf",
                         .kind = "cuckoo",
                         .missing = "ERR not found",
                         .exists = "ERR item exists",
                         .full = "Filter is full"};

constexpr int64_t kMaxCapacity = 1 << 30;
constexpr int64_t kMaxExpansion = 32'768;
constexpr double kMaxError = 0.25;

// What a command says of a filter. Both start with Redis's defaults.
struct BloomOptions {
  v1::Spec spec() const {
    v1::Spec all;
    all.mutable_bloom()->set_capacity(capacity);
    all.mutable_bloom()->set_error(std::min(error, kMaxError));
    all.mutable_bloom()->set_fixed(is_fixed);
    return all;
  }

  int64_t capacity = 100;
  double error = 0.01;
  bool is_fixed = false;
};

struct CuckooOptions {
  // Redis errs at 2 * bucket_size / 255 when its table is full. That table can
  // be twice the capacity, and the error then half.
  v1::Spec spec() const {
    v1::Spec all;
    all.mutable_cuckoo()->set_capacity(capacity);
    all.mutable_cuckoo()->set_error(
        std::min(static_cast<double>(bucket_size) / 255, kMaxError));
    all.mutable_cuckoo()->set_fixed(is_fixed);
    return all;
  }

  int64_t capacity = 1'024;
  int64_t bucket_size = 2;
  bool is_fixed = false;
};

template <class Options>
std::string_view DefaultSpec() {
  static const auto& bytes = *new auto(Options().spec().SerializeAsString());
  return bytes;
}

std::optional<double> ToError(std::string_view word) {
  const std::optional<double> error = ToReal(word);
  return error > 0 && error < 1 ? error : std::nullopt;
}

void WriteFlag(Answers answers, Replies& out) { out.Bool(answers[0].flags[0]); }
void WriteFlags(Answers answers, Replies& out) { out.Bools(answers[0].flags); }

// Redis takes a key of another kind for an empty filter too.
bool IsNoFilter(const absl::Status& status) {
  return absl::IsNotFound(status) || IsWrongKind(status);
}

absl::Status FilterExists(Request& request) {
  request.Ask(Operation::kContains, request.rest());
  return request.Then(
      [](Answers answers, Replies& out) {
        out.Bool(answers[0].status.ok() && answers[0].flags[0]);
      },
      IsNoFilter);
}

absl::Status FilterExistsMany(Request& request) {
  request.Ask(Operation::kContains, request.rest());
  return request.Then(
      [items = request.rest().size()](Answers answers, Replies& out) {
        answers[0].status.ok() ? WriteFlags(answers, out)
                               : out.Bools(Flags(items));
      },
      IsNoFilter);
}

absl::Status BloomReserve(Request& request) {
  const Arguments words = request.arguments;
  if (words.size() > 6) return WrongArity(request.name);
  const auto error = ToError(words[1]);
  if (!error) return RedisError("ERR error rate must be above 0 and below 1");
  const auto capacity = ToInteger(words[2], 1, kMaxCapacity);
  if (!capacity)
    return RedisError("ERR capacity must be from 1 to {}", kMaxCapacity);
  bool is_nonscaling = false;
  std::optional<int64_t> expansion;
  for (size_t i = 3; i < words.size(); ++i) {
    if (IsKeyword(words[i], "NONSCALING")) {
      is_nonscaling = true;
    } else if (!IsKeyword(words[i], "EXPANSION")) {
      return RedisError("ERR unknown argument {}", Shown(words[i]));
    } else if (++i == words.size() || !(expansion = ToInteger(words[i]))) {
      return RedisError("ERR expansion needs a whole number");
    }
  }
  if (is_nonscaling && expansion.value_or(0) != 0)
    return RedisError("Nonscaling filters cannot expand");
  if (expansion.value_or(0) < 0 || expansion > kMaxExpansion)
    return RedisError("ERR expansion must be from 0 to {}", kMaxExpansion);
  return request.Create(
      BloomOptions{*capacity, *error, is_nonscaling || expansion == 0}.spec());
}

absl::Status BloomAdd(Request& request) {
  request.Add(request.rest()).create = DefaultSpec<BloomOptions>();
  return request.Then(WriteFlag);
}

absl::Status BloomAddMany(Request& request) {
  request.Add(request.rest()).create = DefaultSpec<BloomOptions>();
  return request.Then(WriteFlags);
}

// What follows an insert's key.
struct Insertion {
  Arguments items;
  bool creates = true;
  bool is_nonscaling = false;
};

// `set(keyword, value)` takes the options in `with_values`, and says whether
// the value is good.
absl::StatusOr<Insertion> ReadInsertion(
    const Request& request, std::initializer_list<std::string_view> with_values,
    auto set) {
  Insertion insertion;
  for (Arguments words = request.rest(); !words.empty();
       words = words.subspan(1)) {
    const std::string keyword = Lowered(words[0].substr(0, 16));
    if (keyword == "items") {
      insertion.items = words.subspan(1);
      break;
    }
    if (keyword == "nocreate") {
      insertion.creates = false;
    } else if (keyword == "nonscaling" && &request.family() == &kBloom) {
      insertion.is_nonscaling = true;
    } else if (!std::ranges::contains(with_values, keyword)) {
      return RedisError("Unknown argument received: {}", Shown(words[0]));
    } else if (words.size() > 1) {
      words = words.subspan(1);
      if (!set(keyword, words[0]))
        return RedisError("Bad {}: {}", keyword, Shown(words[0]));
    }
  }
  if (insertion.items.empty()) return WrongArity(request.name);
  return insertion;
}

absl::Status BloomInsert(Request& request) {
  BloomOptions options;
  bool is_sized = false;
  const auto set = [&](std::string_view keyword, std::string_view value) {
    if (keyword == "expansion") {
      const auto expansion = ToInteger(value, 0, kMaxExpansion);
      return options.is_fixed = expansion == 0, expansion.has_value();
    }
    is_sized = true;
    return keyword == "error"
               ? (options.error = ToError(value).value_or(0)) > 0
               : (options.capacity =
                      ToInteger(value, 1, kMaxCapacity).value_or(0)) > 0;
  };
  SKETCHD_ASSIGN_OR_RETURN(
      const Insertion insertion,
      ReadInsertion(request, {"capacity", "error", "expansion"}, set));
  if (is_sized && !insertion.creates)
    return RedisError("ERR NOCREATE cannot be combined with CAPACITY or ERROR");
  options.is_fixed |= insertion.is_nonscaling;
  Operation& add = request.Add(insertion.items);
  if (insertion.creates) add.create = request.Keep(options.spec());
  return request.Then(WriteFlags);
}

absl::Status BloomCard(Request& request) {
  request.Get(request.key());
  return request.Then(
      [](Answers answers, Replies& out) {
        if (!answers[0].status.ok()) return out.Integer(0);
        const v1::SketchInfo& info = answers[0].message->get().sketch();
        const absl::Status status = CheckFamily(kBloom, info);
        status.ok() ? out.Count(info.fill().distinct_items())
                    : out.Error(MessageOf(status));
      },
      absl::IsNotFound);
}

absl::Status BloomInfo(Request& request) {
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 5>
      kFields = {{{"capacity", "Capacity"},
                  {"size", "Size"},
                  {"filters", "Number of filters"},
                  {"items", "Number of items inserted"},
                  {"expansion", "Expansion rate"}}};
  if (request.rest().size() > 1) return WrongArity(request.name);
  std::optional<size_t> only;
  for (const std::string_view word : request.rest()) {
    only = std::ranges::find_if(kFields,
                                [&](const auto& field) {
                                  return IsKeyword(word, field.first);
                                }) -
           kFields.begin();
    if (only == kFields.size()) return RedisError("Invalid information value");
  }
  return request.Describe(
      [only](const v1::GetResponse& got, Answers /*answers*/, Replies& out) {
        const v1::SketchInfo& info = got.sketch();
        const std::array<std::optional<int64_t>, kFields.size()> values = {
            info.fill().capacity(), info.bytes(), DimensionOf(got, "stages"),
            info.fill().distinct_items(),
            info.spec().bloom().fixed() ? std::nullopt : std::optional(2)};
        const bool has_names = !only || out.is_resp3();
        has_names ? out.Map(only ? 1 : kFields.size()) : out.Array(1);
        for (size_t i = 0; i < kFields.size(); ++i) {
          if (only.value_or(i) != i) continue;
          if (has_names) out.Status(kFields[i].second);
          values[i] ? out.Integer(*values[i]) : out.Null();
        }
      });
}

absl::Status CuckooReserve(Request& request) {
  const Arguments words = request.arguments;
  if (words.size() % 2 != 0) return WrongArity(request.name);
  const auto capacity = ToInteger(words[1]);
  if (!capacity) return RedisError("Bad capacity");
  CuckooOptions options{*capacity};
  for (size_t i = 2; i < words.size(); i += 2) {
    const auto read = [&](std::string_view keyword, int64_t least,
                          int64_t most) -> absl::StatusOr<int64_t> {
      if (!ToInteger(words[i + 1]))
        return RedisError("Couldn't parse {}", keyword);
      if (const auto value = ToInteger(words[i + 1], least, most))
        return *value;
      return RedisError("{}: value must be from {} to {}", keyword, least,
                        most);
    };
    if (IsKeyword(words[i], "BUCKETSIZE")) {
      SKETCHD_ASSIGN_OR_RETURN(options.bucket_size, read("BUCKETSIZE", 1, 255));
    } else if (IsKeyword(words[i], "EXPANSION")) {
      SKETCHD_ASSIGN_OR_RETURN(const int64_t expansion,
                               read("EXPANSION", 0, kMaxExpansion));
      options.is_fixed = expansion == 0;
    } else if (IsKeyword(words[i], "MAXITERATIONS")) {
      SKETCHD_RETURN_IF_ERROR(read("MAXITERATIONS", 1, 65'535).status());
    } else {
      return RedisError("ERR unknown argument {}", Shown(words[i]));
    }
  }
  if (*capacity < 2 * options.bucket_size || *capacity > kMaxCapacity)
    return RedisError("Capacity must be from 2 * BUCKETSIZE to {}",
                      kMaxCapacity);
  return request.Create(options.spec());
}

absl::Status CuckooAdd(Request& request) {
  request.Add(request.rest()).create = DefaultSpec<CuckooOptions>();
  return request.Then(
      [](Answers /*answers*/, Replies& out) { out.Bool(true); });
}

absl::Status CuckooAddIfAbsent(Request& request) {
  Operation& add = request.Add(request.rest());
  add.create = DefaultSpec<CuckooOptions>();
  add.options.if_absent = true;
  return request.Then(WriteFlag);
}

template <bool kIfAbsent>
absl::Status CuckooInsert(Request& request) {
  std::optional<int64_t> capacity = CuckooOptions().capacity;
  const auto set = [&](std::string_view /*keyword*/, std::string_view value) {
    return (capacity = ToInteger(value)).has_value();
  };
  SKETCHD_ASSIGN_OR_RETURN(const Insertion insertion,
                           ReadInsertion(request, {"capacity"}, set));
  if (capacity < 4 || capacity > kMaxCapacity)
    return RedisError("Capacity must be from 4 to {}", kMaxCapacity);
  Operation& add = request.Add(insertion.items);
  if (insertion.creates)
    add.create = request.Keep(CuckooOptions{*capacity}.spec());
  add.options.if_absent = kIfAbsent;
  return request.Then([](Answers answers, Replies& out) {
    out.Array(answers[0].flags.size());
    for (const uint8_t is_new : answers[0].flags)
      kIfAbsent ? out.Integer(is_new) : out.Bool(true);
  });
}

absl::Status CuckooCount(Request& request) {
  request.Ask(Operation::kTally, request.rest());
  return request.Then(
      [](Answers answers, Replies& out) {
        out.Count(answers[0].status.ok() ? answers[0].report.counts[0] : 0);
      },
      IsNoFilter);
}

absl::Status CuckooDelete(Request& request) {
  request.Remove(request.rest());
  return request.Then(
      [](Answers answers, Replies& out) {
        answers[0].status.ok() ? WriteFlag(answers, out)
                               : out.Error("Not found");
      },
      IsNoFilter);
}

absl::Status CuckooInfo(Request& request) {
  return request.Describe(
      [](const v1::GetResponse& got, Answers /*answers*/, Replies& out) {
        out.Map(8);
        // Redis counts the deletions that wait to be compacted, and here none
        // do.
        WriteFields(
            {{"Size", got.sketch().bytes()},
             {"Number of buckets", DimensionOf(got, "first_buckets")},
             {"Number of filters", DimensionOf(got, "stages")},
             {"Number of items inserted", got.sketch().items_added()},
             {"Number of items deleted", 0},
             {"Bucket size", DimensionOf(got, "bucket_size")},
             {"Expansion rate", got.sketch().spec().cuckoo().fixed() ? 0 : 2},
             {"Max iterations", DimensionOf(got, "max_kicks")}},
            out);
      });
}

}  // namespace

Commands FilterCommands() {
  using enum Command::Effect;
  static constexpr Command kRows[] = {
      {"bf.add", kBloom, 3, BloomAdd, kWrites},
      {"bf.card", kBloom, 2, BloomCard, kReads},
      {"bf.exists", kBloom, 3, FilterExists, kReads},
      {"bf.info", kBloom, -2, BloomInfo, kReads},
      {"bf.insert", kBloom, -4, BloomInsert, kWrites},
      {"bf.loadchunk", kBloom, 4, LoadChunk, kWrites},
      {"bf.madd", kBloom, -3, BloomAddMany, kWrites},
      {"bf.mexists", kBloom, -3, FilterExistsMany, kReads},
      {"bf.reserve", kBloom, -4, BloomReserve, kWrites},
      {"bf.scandump", kBloom, 3, ScanDump, kReads},
      {"cf.add", kCuckoo, 3, CuckooAdd, kWrites},
      {"cf.addnx", kCuckoo, 3, CuckooAddIfAbsent, kWrites},
      {"cf.count", kCuckoo, 3, CuckooCount, kReads},
      {"cf.del", kCuckoo, 3, CuckooDelete, kWrites},
      {"cf.exists", kCuckoo, 3, FilterExists, kReads},
      {"cf.info", kCuckoo, 2, CuckooInfo, kReads},
      {"cf.insert", kCuckoo, -4, CuckooInsert<false>, kWrites},
      {"cf.insertnx", kCuckoo, -4, CuckooInsert<true>, kWrites},
      {"cf.loadchunk", kCuckoo, 4, LoadChunk, kWrites},
      {"cf.mexists", kCuckoo, -3, FilterExistsMany, kReads},
      {"cf.reserve", kCuckoo, -3, CuckooReserve, kWrites},
      {"cf.scandump", kCuckoo, 3, ScanDump, kReads}};
  return kRows;
}

}  // namespace sketchd::redis
