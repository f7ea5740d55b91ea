// CMS.*, TOPK.* and PF*

#include <bit>
#include <cmath>

#include "proto/wire/spec.h"
#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kCountMin{.group = "cms",
                           .kind = "countmin",
                           .prefix = "CMS:",
                           .missing = "CMS: key does not exist",
                           .exists = "CMS: key already exists",
                           .exists_as_any_kind = true};
constexpr Family kTopK{.group = "topk",
                       .kind = "topk",
                       .prefix = "TopK:",
                       .missing = "TopK: key does not exist",
                       .exists = "TopK: key already exists",
                       .exists_as_any_kind = true};
constexpr Family kHll{.group = "hyperloglog", .kind = "hll"};

// For the commands that take an item and its increment in turns.
absl::Status AddWeighted(Request& request) {
  const Arguments pairs = request.rest();
  if (pairs.size() % 2 != 0) return WrongArity(request.name);
  request.Add({}).options.report = true;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    const auto weight = ToInteger(pairs[i + 1], 0);
    if (!weight)
      return InvalidArgument(
          "an increment must be a whole number from 0 up, not {}",
          Shown(pairs[i + 1]));
    request.AddItem(pairs[i], *weight);
  }
  return absl::OkStatus();
}

void WriteCounts(Answers answers, Replies& out) {
  out.Counts(answers[0].report.counts);
}

// Cells widen by themselves, so every CELL_SIZE is met.
absl::Status CreateCountMin(Request& request, CountMin::Shape shape) {
  const Arguments options = request.arguments.subspan(3);
  if (!options.empty() && options.size() != 2) return WrongArity(request.name);
  if (!options.empty() && !IsKeyword(options[0], "CELL_SIZE"))
    return InvalidArgument("unknown argument {}", Shown(options[0]));
  if (!options.empty() &&
      !std::has_single_bit<uint64_t>(ToInteger(options[1], 1, 8).value_or(0)))
    return InvalidArgument("CELL_SIZE must be 1, 2, 4 or 8");
  return request.Create(wire::WriteSpec({CountMin::SpecFor(shape)}));
}

absl::Status CountMinByDimensions(Request& request) {
  const auto width = ToInteger(request.arguments[1], 1);
  const auto depth = ToInteger(request.arguments[2], 1);
  if (!width || !depth)
    return InvalidArgument("invalid {}", width ? "depth" : "width");
  return CreateCountMin(
      request, {static_cast<uint64_t>(*width), static_cast<uint64_t>(*depth)});
}

absl::Status CountMinByProbability(Request& request) {
  const double error = ToReal(request.arguments[1]).value_or(0);
  const double chance = ToReal(request.arguments[2]).value_or(0);
  if (error <= 0 || error >= 1)
    return InvalidArgument("invalid overestimation value");
  if (chance <= 0 || chance >= 1) return InvalidArgument("invalid prob value");
  return CreateCountMin(request, {ToCount(std::ceil(2 / error)),
                                  ToCount(std::ceil(-std::log2(chance)))});
}

absl::Status CountMinIncrement(Request& request) {
  SKETCHD_RETURN_IF_ERROR(AddWeighted(request));
  return request.Then(WriteCounts);
}

absl::Status CountMinQuery(Request& request) {
  request.Ask(Operation::kCount, request.rest());
  return request.Then(WriteCounts);
}

absl::Status CountMinMerge(Request& request) {
  const Arguments words = request.arguments.subspan(2);
  const auto count =
      static_cast<size_t>(ToInteger(request.arguments[1], 1).value_or(0));
  if (count == 0) return InvalidArgument("the number of keys must be positive");
  const bool has_weights =
      words.size() == 2 * count + 1 && IsKeyword(words[count], "WEIGHTS");
  if (!has_weights && words.size() != count)
    return InvalidArgument("wrong number of keys or weights");
  v1::MergeRequest merge = request.NewMerge();
  merge.set_into(v1::INTO_EMPTIED);
  for (size_t i = 0; i < count; ++i) {
    const auto weight = has_weights ? ToInteger(words[count + 1 + i], 0) : 1;
    if (!weight)
      return InvalidArgument("a weight must be a whole number from 0 up");
    merge.add_sources(std::string(words[i]));
    merge.add_weights(*weight);
  }
  request.Send(std::move(merge));
  return request.ThenOk();
}

absl::Status CountMinInfo(Request& request) {
  v1::QueryRequest total = request.NewQuery();
  total.mutable_count();
  total.set_peek(true);
  request.Send(std::move(total));
  return request.Describe([](const v1::GetResponse& got, Answers answers,
                             Replies& out) {
    const uint64_t weight = answers[0].message->query().count().total_weight();
    out.Map(4);
    WriteFields({{"width", DimensionOf(got, "width")},
                 {"depth", DimensionOf(got, "depth")},
                 {"count", std::min<uint64_t>(weight, INT64_MAX)},
                 {"cell_size", DimensionOf(got, "cell_bytes")}},
                out);
  });
}

// A top-K here is sized by k alone.
absl::Status TopReserve(Request& request) {
  const Arguments sizes = request.rest();
  if (sizes.size() != 1 && sizes.size() != 4) return WrongArity(request.name);
  const auto k = ToInteger(sizes[0], 1);
  if (!k) return InvalidArgument("invalid k");
  if (sizes.size() == 4) {
    if (!ToInteger(sizes[1], 1)) return InvalidArgument("invalid width");
    if (!ToInteger(sizes[2], 1)) return InvalidArgument("invalid depth");
    if (const auto decay = ToReal(sizes[3]); !(decay > 0 && decay <= 1))
      return InvalidArgument("decay must be above 0 and at most 1");
  }
  v1::Spec spec;
  spec.mutable_topk()->set_k(*k);
  return request.Create(spec);
}

// The reply has one place for each added item. What one of them pushed out
// beyond the first takes the free places before it.
void WriteDepartures(Answers answers, Replies& out) {
  const Report& report = answers[0].report;
  SmallVector<const std::string*> places(report.counts.size());
  size_t unplaced = 0;
  for (size_t i = places.size(), next = report.left.size(); i-- > 0;) {
    unplaced += report.counts[i];
    if (unplaced > 0) places[i] = &report.left[--next], --unplaced;
  }
  out.Array(places.size());
  for (const std::string* item : places) item ? out.Bulk(*item) : out.Null();
}

absl::Status TopAdd(Request& request) {
  request.Add(request.rest()).options.report = true;
  return request.Then(WriteDepartures);
}

absl::Status TopIncrement(Request& request) {
  SKETCHD_RETURN_IF_ERROR(AddWeighted(request));
  return request.Then(WriteDepartures);
}

absl::Status TopQuery(Request& request) {
  request.Ask(Operation::kTally, request.rest());
  return request.Then(
      [](Answers answers, Replies& out) { out.Bools(answers[0].flags); });
}

absl::Status TopCount(Request& request) {
  request.Ask(Operation::kTally, request.rest());
  return request.Then(WriteCounts);
}

absl::Status TopList(Request& request) {
  if (request.rest().size() > 1) return WrongArity(request.name);
  const bool with_counts = !request.rest().empty();
  if (with_counts && !IsKeyword(request.rest()[0], "WITHCOUNT"))
    return RedisError("WITHCOUNT keyword expected");
  v1::QueryRequest query = request.NewQuery();
  query.mutable_top();
  request.Send(std::move(query));
  return request.Then([with_counts](Answers answers, Replies& out) {
    const auto& rows = answers[0].message->query().top().rows();
    out.Array(size_t{with_counts ? 2U : 1U} * rows.size());
    for (const v1::TopRow& row : rows) {
      out.Bulk(row.item());
      if (with_counts) out.Count(row.lower());
    }
  });
}

// It has one row of counters, which never decay.
absl::Status TopInfo(Request& request) {
  return request.Describe(
      [](const v1::GetResponse& got, Answers /*answers*/, Replies& out) {
        out.Map(4);
        WriteFields({{"k", got.sketch().spec().topk().k()},
                     {"width", DimensionOf(got, "counters")},
                     {"depth", 1}},
                    out);
        out.Status("decay");
        out.Real(1);
      });
}

v1::Spec HllAsInRedis() {
  v1::Spec spec;
  spec.mutable_hll()->set_error(0.0081);
  return spec;
}

absl::Status HllAdd(Request& request) {
  static const auto& spec = *new auto(HllAsInRedis().SerializeAsString());
  Operation& add = request.Add(request.rest());
  add.create = spec;
  add.options.report = true;
  return request.Then([](Answers answers, Replies& out) {
    out.Integer(answers[0].created || answers[0].report.changed);
  });
}

absl::Status HllCount(Request& request) {
  v1::QueryRequest query = request.NewQuery();
  for (const std::string_view key : request.rest())
    query.add_names(std::string(key));
  query.set_skip_missing(true);
  query.mutable_distinct();
  request.Send(std::move(query));
  return request.Then([](Answers answers, Replies& out) {
    out.Count(answers[0].message->query().distinct().estimate());
  });
}

absl::Status HllMerge(Request& request) {
  v1::MergeRequest merge = request.NewMerge();
  for (const std::string_view key : request.rest())
    merge.add_sources(std::string(key));
  merge.set_skip_missing(true);
  *merge.mutable_create() = HllAsInRedis();
  request.Send(std::move(merge));
  return request.ThenOk();
}

}  // namespace

Commands CountCommands() {
  using enum Command::Effect;
  static constexpr Command kRows[] = {
      {"cms.incrby", kCountMin, -4, CountMinIncrement, kWrites},
      {"cms.info", kCountMin, 2, CountMinInfo, kReads},
      {"cms.initbydim", kCountMin, -4, CountMinByDimensions, kWrites},
      {"cms.initbyprob", kCountMin, -4, CountMinByProbability, kWrites},
      {"cms.merge", kCountMin, -4, CountMinMerge, kWrites},
      {"cms.query", kCountMin, -3, CountMinQuery, kReads},
      {"pfadd", kHll, -2, HllAdd, kWrites},
      {"pfcount", kHll, -2, HllCount, kReads, -1},
      {"pfmerge", kHll, -2, HllMerge, kWrites, -1},
      {"topk.add", kTopK, -3, TopAdd, kWrites},
      {"topk.count", kTopK, -3, TopCount, kReads},
      {"topk.incrby", kTopK, -4, TopIncrement, kWrites},
      {"topk.info", kTopK, 2, TopInfo, kReads},
      {.name = "topk.list",
       .family = kTopK,
       .arity = -2,
       .run = TopList,
       .effect = kReads,
       .has_long_reply = true},
      {"topk.query", kTopK, -3, TopQuery, kReads},
      {"topk.reserve", kTopK, -3, TopReserve, kWrites}};
  return kRows;
}

}  // namespace sketchd::redis
