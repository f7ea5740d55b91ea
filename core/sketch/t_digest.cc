#include "core/sketch/t_digest.h"

#include <algorithm>
#include <format>
#include <iterator>
#include <numbers>
#include <numeric>

#include "core/base/text.h"

namespace sketchd {
namespace {

constexpr uint64_t kMaxCompression = 10'000;

// Flushed when it holds just this many, so batching cannot change the result.
uint64_t BufferSize(const TDigestSpec& spec) {
  return spec.compression * 3 / 2;
}

double RankError(const Centroids& centroids, uint64_t total_weight) {
  uint64_t heaviest = 0;
  for (const Centroid& centroid : centroids) {
    if (centroid.mixed()) heaviest = std::max(heaviest, centroid.weight());
  }
  if (heaviest == 0) return 0;
  return 2 * static_cast<double>(heaviest) / static_cast<double>(total_weight);
}

}  // namespace

absl::StatusOr<TDigestSpec> TDigest::Resolve(const Spec& spec) {
  if (spec.compression >= kMinCompression &&
      spec.compression <= kMaxCompression) {
    return spec;
  }
  return InvalidArgument("compression must be from {} to {}, not {}",
                         kMinCompression, FormatCount(kMaxCompression),
                         spec.compression);
}

absl::StatusOr<TDigest> TDigest::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  return TDigest(spec);
}

std::string TDigest::Guarantee(const Spec& spec) {
  return std::format(
      "Keeps the exact count, minimum and maximum. Quantiles are exact for up "
      "to {} distinct values, and then closest at the tails. Grows to at most "
      "{}.",
      FormatCount(spec.compression),
      FormatBytes(static_cast<double>(BytesAt(spec, UINT64_MAX))));
}

absl::Status TDigest::CheckSameShape(const Spec& a, const Spec& b) {
  return CheckSameFields(a, b);
}

absl::StatusOr<uint64_t> TDigest::LoadOf(const Spec& /*spec*/,
                                         const WeightedValues& input) {
  SKETCHD_RETURN_IF_ERROR(WeightOf(input).status());
  return input.values.size();
}

uint64_t TDigest::BytesAt(const Spec& spec, uint64_t load) {
  return std::min(load, MaxCentroids(spec.compression) + BufferSize(spec)) *
         sizeof(Centroid);
}

absl::Status TDigest::Add(std::span<const double> values,
                          std::span<const uint64_t> weights) {
  return Apply(
             {{values.begin(), values.end()}, {weights.begin(), weights.end()}})
      .status();
}

absl::StatusOr<Nothing> TDigest::Apply(const WeightedValues& input) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t count, LoadOf(spec_, input));
  SKETCHD_RETURN_IF_ERROR(
      CheckedWeight(total_weight_, *TotalWeight(input.weights, count))
          .status());
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, count));

  for (size_t i = 0; i < count; ++i) {
    const uint64_t weight = input.weights.empty() ? 1 : input.weights[i];
    if (weight == 0) continue;
    const double value = input.values[i] + 0.0;  // Turns -0 into 0.
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    total_weight_ += weight;
    buffer_.push_back({value, weight});
    if (buffer_.size() == BufferSize(spec_)) Flush();
  }
  return Nothing();
}

void TDigest::Flush() {
  Sort(buffer_);
  Centroids all = Interleave(sorted_, buffer_);
  Compress(all, total_weight_, spec_.compression);
  sorted_.assign(all.begin(), all.end());
  buffer_.clear();
}

absl::Status TDigest::Merge(const TDigest& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_RETURN_IF_ERROR(
      CheckedWeight(total_weight_, other.total_weight_).status());
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, other.items_));
  Unite(TDigest(other));  // A copy, in case it is this one.
  Flush();
  sorted_.shrink_to_fit();
  buffer_.shrink_to_fit();
  return absl::OkStatus();
}

TDigest TDigest::Converted(const Spec& spec) const {
  TDigest converted = *this;
  converted.spec_ = spec;
  converted.Flush();
  return converted;
}

void TDigest::Unite(const TDigest& other) {
  // Cheaper than sorting them again, unless there are many digests.
  if (sorted_.size() <= MaxCentroids(spec_.compression)) {
    sorted_ = Interleave(sorted_, other.sorted_);
  } else {
    std::ranges::copy(other.sorted_, std::back_inserter(buffer_));
  }
  std::ranges::copy(other.buffer_, std::back_inserter(buffer_));
  total_weight_ += other.total_weight_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

absl::StatusOr<Distribution> TDigest::Describe(const Question& question) const {
  SKETCHD_RETURN_IF_ERROR(question.Check());
  return Ask({{this}}, question);
}

Distribution TDigest::Ask(Union<TDigest> digests, const Question& question) {
  if (digests.empty()) return {};
  // The buffers are flushed in a copy, because a query must change nothing.
  TDigest all(digests[0]->spec_);
  __uint128_t weight = 0;
  for (const TDigest* digest : digests) {
    all.Unite(*digest);
    weight += digest->total_weight_;
  }
  if (weight == 0) return {};
  // A union too heavy to count is scaled down; its shape stays the same.
  if (const auto excess = static_cast<uint64_t>(weight / Centroid::kMixed);
      excess > 0) {
    all.total_weight_ = 0;
    for (Centroids* centroids : {&all.sorted_, &all.buffer_}) {
      for (Centroid& centroid : *centroids) {
        const uint64_t lighter = centroid.weight() / (excess + 2) + 1;
        centroid.weight_and_mark += lighter - centroid.weight();
        all.total_weight_ += lighter;
      }
    }
  }
  all.Flush();

  Distribution answer{.total_weight = static_cast<uint64_t>(
                          std::min<__uint128_t>(weight, UINT64_MAX)),
                      .min = all.min_,
                      .max = all.max_,
                      .error = RankError(all.sorted_, all.total_weight_)};
  long double sum = 0;
  for (const Centroid& centroid : all.sorted_) {
    sum += static_cast<long double>(centroid.mean) * centroid.weight();
  }
  answer.mean = std::clamp(static_cast<double>(sum / all.total_weight_),
                           all.min_, all.max_);

  const double scale =
      static_cast<double>(weight) / static_cast<double>(all.total_weight_);
  answer.sum = static_cast<double>(sum * scale);
  AnswerFrom(all.sorted_, scale, question, answer);
  return answer;
}

// Once values may be joined, the heaviest centroid that Compress allows.
double TDigest::ErrorOf(Union<TDigest> digests) {
  uint64_t held = 0;
  for (const TDigest* digest : digests) {
    held += digest->fill().load;
    if (held > digest->spec_.compression) {
      return std::numbers::pi / static_cast<double>(digest->spec_.compression);
    }
  }
  return SumOfErrors(digests);
}

Stats TDigest::stats() const {
  return {items_, fill().load * sizeof(Centroid),
          RankError(sorted_, total_weight_)};
}

Dimensions TDigest::dimensions() const {
  uint64_t buffered_weight = 0;
  for (const Centroid& centroid : buffer_) buffered_weight += centroid.weight();
  return {{"most_centroids", BytesAt(spec_, UINT64_MAX) / sizeof(Centroid)},
          {"sorted_centroids", sorted_.size()},
          {"buffered_centroids", buffer_.size()},
          {"sorted_weight", total_weight_ - buffered_weight},
          {"buffered_weight", buffered_weight}};
}

Fill TDigest::fill() const {
  const uint64_t held = sorted_.size() + buffer_.size();
  return {held, held};
}

void TDigest::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(min_);
  writer.Put(max_);
  writer.Put(sorted_);
  writer.Put(buffer_);
}

TDigest TDigest::Load(const Spec& spec, Reader& reader) {
  TDigest digest(spec);
  reader.Get(digest.items_);
  reader.Get(digest.min_);
  reader.Get(digest.max_);
  reader.Get(digest.sorted_);
  reader.Get(digest.buffer_);

  bool valid = digest.sorted_.size() <= MaxCentroids(spec.compression) &&
               digest.buffer_.size() < BufferSize(spec) &&
               std::ranges::is_sorted(digest.sorted_, {}, &Centroid::mean);
  for (const Centroids* centroids : {&digest.sorted_, &digest.buffer_}) {
    for (const Centroid& centroid : *centroids) {
      valid = valid && centroid.mean >= digest.min_ &&
              centroid.mean <= digest.max_ && centroid.weight() > 0 &&
              CheckedWeight(digest.total_weight_, centroid.weight()).ok();
      digest.total_weight_ += centroid.weight();
    }
  }
  valid =
      valid && (digest.total_weight_ == 0
                    ? digest.min_ == HUGE_VAL && digest.max_ == -HUGE_VAL
                    : std::isfinite(digest.min_) && std::isfinite(digest.max_));
  reader.Expect(valid, "the centroids are impossible");
  return digest;
}

}  // namespace sketchd
