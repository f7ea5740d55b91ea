// TDIGEST.*

#include <algorithm>
#include <cmath>
#include <vector>

#include "server/redis/command.h"

namespace sketchd::redis {
namespace {

constexpr Family kDigest{.group = "tdigest",
                         .kind = "tdigest",
                         .prefix = "ERR T-Digest:",
                         .missing = "ERR T-Digest: key does not exist",
                         .exists = "ERR T-Digest: key already exists"};

v1::Spec DigestSpec(int64_t compression) {
  v1::Spec spec;
  spec.mutable_tdigest()->set_compression(
      std::max<uint64_t>(compression, TDigest::kMinCompression));
  return spec;
}

absl::StatusOr<v1::Spec> ReadCompression(std::string_view word) {
  if (const auto compression = ToInteger(word, 1))
    return DigestSpec(*compression);
  return InvalidArgument("compression must be a positive integer, not {}",
                         Shown(word));
}

absl::StatusOr<double> ReadValue(std::string_view word) {
  if (const std::optional<double> value = ToReal(word)) return *value;
  return InvalidArgument("{} is not a number", Shown(word));
}

absl::Status ReadValues(Arguments words,
                        google::protobuf::RepeatedField<double>& values) {
  for (const std::string_view word : words) {
    SKETCHD_ASSIGN_OR_RETURN(*values.Add(), ReadValue(word));
  }
  return absl::OkStatus();
}

// `reply(distribution, out)` gets the answer.
absl::Status AskDigest(Request& request, v1::DistributionQuestion question,
                       auto reply) {
  v1::QueryRequest query = request.NewQuery();
  *query.mutable_distribution() = std::move(question);
  request.Send(std::move(query));
  return request.Then(
      [reply = std::move(reply)](Answers answers, Replies& out) {
        reply(answers[0].message->query().distribution(), out);
      });
}

// Replies with `value(distribution, i)` for each argument after the key, or
// with NaN for each if the digest is empty.
absl::Status AskForReals(Request& request, v1::DistributionQuestion question,
                         auto value) {
  const auto count = static_cast<int>(request.rest().size());
  return AskDigest(
      request, std::move(question),
      [count, value](const v1::DistributionAnswer& answer, Replies& out) {
        out.Array(count);
        for (int i = 0; i < count; ++i)
          out.Real(answer.total_weight() == 0 ? NAN : value(answer, i));
      });
}

absl::Status DigestCreate(Request& request) {
  const Arguments options = request.rest();
  if (options.empty()) return request.Create(DigestSpec(100));
  if (options.size() != 2) return WrongArity(request.name);
  if (!IsKeyword(options[0], "COMPRESSION"))
    return InvalidArgument("wrong keyword {}", Shown(options[0]));
  SKETCHD_ASSIGN_OR_RETURN(const v1::Spec spec, ReadCompression(options[1]));
  return request.Create(spec);
}

absl::Status DigestAdd(Request& request) {
  request.Add({});
  for (const std::string_view word : request.rest()) {
    SKETCHD_ASSIGN_OR_RETURN(const double value, ReadValue(word));
    request.AddValue(value);
  }
  return request.ThenOk();
}

absl::Status DigestReset(Request& request) {
  v1::MergeRequest merge = request.NewMerge();
  merge.set_into(v1::INTO_EMPTIED);
  request.Send(std::move(merge));
  return request.ThenOk();
}

absl::Status DigestMerge(Request& request) {
  const Arguments words = request.arguments.subspan(2);
  const auto count =
      static_cast<size_t>(ToInteger(request.arguments[1], 1).value_or(0));
  if (count == 0) return InvalidArgument("numkeys must be a positive integer");
  if (count > words.size()) return WrongArity(request.name);
  v1::MergeRequest merge = request.NewMerge();
  for (const std::string_view source : words.first(count)) {
    merge.add_sources(std::string(source));
    merge.add_weights(1);
  }
  for (size_t i = count; i < words.size(); ++i) {
    if (IsKeyword(words[i], "OVERRIDE")) {
      merge.set_into(v1::INTO_REPLACED);
      continue;
    }
    if (!IsKeyword(words[i], "COMPRESSION"))
      return InvalidArgument("wrong keyword {}", Shown(words[i]));
    if (++i == words.size()) return WrongArity(request.name);
    SKETCHD_ASSIGN_OR_RETURN(*merge.mutable_spec(), ReadCompression(words[i]));
  }
  request.Send(std::move(merge));
  return request.ThenOk();
}

template <bool kIsMax>
absl::Status DigestEnd(Request& request) {
  return AskDigest(request, {},
                   [](const v1::DistributionAnswer& answer, Replies& out) {
                     out.Real(answer.total_weight() == 0 ? NAN
                              : kIsMax                   ? answer.max()
                                                         : answer.min());
                   });
}

absl::Status DigestQuantile(Request& request) {
  v1::DistributionQuestion question;
  question.set_upper_quantiles(true);
  SKETCHD_RETURN_IF_ERROR(
      ReadValues(request.rest(), *question.mutable_quantiles()));
  return AskForReals(request, std::move(question),
                     [](const v1::DistributionAnswer& answer, int i) {
                       return answer.quantiles(i);
                     });
}

absl::Status DigestCdf(Request& request) {
  v1::DistributionQuestion question;
  SKETCHD_RETURN_IF_ERROR(
      ReadValues(request.rest(), *question.mutable_mid_ranks()));
  return AskForReals(request, std::move(question),
                     [](const v1::DistributionAnswer& answer, int i) {
                       return answer.mid_ranks(i) /
                              static_cast<double>(answer.total_weight());
                     });
}

// Redis marks an empty digest with -2 and a value before the first with -1, and
// rounds halves down.
template <bool kFromTheTop>
absl::Status DigestRank(Request& request) {
  v1::DistributionQuestion question;
  SKETCHD_RETURN_IF_ERROR(
      ReadValues(request.rest(), *question.mutable_mid_ranks()));
  return AskDigest(
      request, question,
      [values = question.mid_ranks()](const v1::DistributionAnswer& answer,
                                      Replies& out) {
        out.Array(values.size());
        for (int i = 0; i < values.size(); ++i) {
          if (answer.total_weight() == 0) {
            out.Integer(-2);
          } else if (kFromTheTop ? values[i] > answer.max()
                                 : values[i] < answer.min()) {
            out.Integer(-1);
          } else {
            const double below = answer.mid_ranks(i);
            const double before =
                kFromTheTop ? static_cast<double>(answer.total_weight()) - below
                            : below;
            out.Count(ToCount(std::max(0.0, std::ceil(before - 0.5))));
          }
        }
      });
}

template <bool kFromTheTop>
absl::Status DigestByRank(Request& request) {
  v1::DistributionQuestion question;
  for (const std::string_view word : request.rest()) {
    const auto rank = ToInteger(word, 0);
    if (!rank)
      return InvalidArgument("a rank must be a whole number from 0 up, not {}",
                             Shown(word));
    question.add_places(kFromTheTop ? -1 - *rank : *rank);
  }
  return AskForReals(request, std::move(question),
                     [](const v1::DistributionAnswer& answer, int i) {
                       return answer.places(i);
                     });
}

absl::Status DigestTrimmedMean(Request& request) {
  SKETCHD_ASSIGN_OR_RETURN(const double low, ReadValue(request.arguments[1]));
  SKETCHD_ASSIGN_OR_RETURN(const double high, ReadValue(request.arguments[2]));
  v1::DistributionQuestion question;
  v1::Band& band = *question.add_trimmed_means();
  band.set_low(low);
  band.set_high(high);
  return AskDigest(
      request, std::move(question),
      [](const v1::DistributionAnswer& answer, Replies& out) {
        out.Real(answer.total_weight() == 0 ? NAN : answer.trimmed_means(0));
      });
}

absl::Status DigestInfo(Request& request) {
  v1::QueryRequest total = request.NewQuery();
  total.mutable_distribution();
  total.set_peek(true);
  request.Send(std::move(total));
  return request.Describe([](const v1::GetResponse& got, Answers answers,
                             Replies& out) {
    out.Map(9);
    WriteFields({{"Compression", got.sketch().spec().tdigest().compression()},
                 {"Capacity", DimensionOf(got, "most_centroids")},
                 {"Merged nodes", DimensionOf(got, "sorted_centroids")},
                 {"Unmerged nodes", DimensionOf(got, "buffered_centroids")},
                 {"Merged weight", DimensionOf(got, "sorted_weight")},
                 {"Unmerged weight", DimensionOf(got, "buffered_weight")},
                 {"Observations",
                  answers[0].message->query().distribution().total_weight()},
                 {"Total compressions", -1},  // They are not counted.
                 {"Memory usage", got.sketch().bytes()}},
                out);
  });
}

}  // namespace

Commands DigestCommands() {
  using enum Command::Effect;
  static constexpr Command kRows[] = {
      {"tdigest.add", kDigest, -3, DigestAdd, kWrites},
      {"tdigest.byrank", kDigest, -3, DigestByRank<false>, kReads},
      {"tdigest.byrevrank", kDigest, -3, DigestByRank<true>, kReads},
      {"tdigest.cdf", kDigest, -3, DigestCdf, kReads},
      {"tdigest.create", kDigest, -2, DigestCreate, kWrites},
      {"tdigest.info", kDigest, 2, DigestInfo, kReads},
      {"tdigest.max", kDigest, 2, DigestEnd<true>, kReads},
      {"tdigest.merge", kDigest, -4, DigestMerge, kWrites},
      {"tdigest.min", kDigest, 2, DigestEnd<false>, kReads},
      {"tdigest.quantile", kDigest, -3, DigestQuantile, kReads},
      {"tdigest.rank", kDigest, -3, DigestRank<false>, kReads},
      {"tdigest.reset", kDigest, 2, DigestReset, kWrites},
      {"tdigest.revrank", kDigest, -3, DigestRank<true>, kReads},
      {"tdigest.trimmed_mean", kDigest, 4, DigestTrimmedMean, kReads}};
  return kRows;
}

}  // namespace sketchd::redis
