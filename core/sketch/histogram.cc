#include "core/sketch/histogram.h"

#include <algorithm>
#include <bit>
#include <format>
#include <functional>
#include <numbers>
#include <ranges>

#include "core/base/portable_math.h"
#include "core/base/text.h"

namespace sketchd {
namespace {

constexpr double kLeastRelativeError = 0.0004;
constexpr int kFinestScale = 10;
// With this, every double fits in the fewest pages that a spec allows.
constexpr int kCoarsestScale = -4;
constexpr int kStepsPerDoubling = 1 << kFinestScale;
constexpr int kMantissaBits = 52;
// More than any index's magnitude, so a key has the sign of its values.
constexpr int32_t kKeyOffset = 1 << 22;

// The ratio of a bucket's two bounds.
double GrowthAt(int scale) {
  return PortableExp(std::ldexp(std::numbers::ln2, -scale));
}

double RelativeErrorAt(int scale) {
  static const auto errors = [] {
    std::array<double, kFinestScale - kCoarsestScale + 1> all{};
    for (int i = 0; i < std::ssize(all); ++i)
      all[i] = (GrowthAt(kCoarsestScale + i) - 1) /
               (GrowthAt(kCoarsestScale + i) + 1);
    return all;
  }();
  return errors[scale - kCoarsestScale];
}

int ScaleFor(const HistogramSpec& spec) {
  int scale = 0;
  while (RelativeErrorAt(scale) > spec.error) ++scale;
  return scale;
}

// Enough for values that fill 64 doublings.
uint32_t MaxPages(const HistogramSpec& spec) {
  return std::max(64, 4 << ScaleFor(spec));
}

// The bounds of the finest buckets between 1 and 2. They are part of the stored
// format.
class Bounds {
 public:
  static const Bounds& Get() {
    static const Bounds bounds;
    return bounds;
  }

  // Of the bucket for a magnitude above 0.
  int32_t IndexOf(double magnitude, int scale) const {
    const bool is_subnormal = magnitude < std::numeric_limits<double>::min();
    // One less, since a bucket has its upper bound.
    const uint64_t bits =
        std::bit_cast<uint64_t>(is_subnormal ? magnitude * 0x1p64 : magnitude) -
        1;
    const int32_t exponent =
        static_cast<int32_t>(bits >> kMantissaBits) - 1023 - 64 * is_subnormal;
    const uint64_t mantissa = bits % (uint64_t{1} << kMantissaBits);
    const int32_t guess = guesses_[mantissa >> kGuessShift];
    const int32_t step = guess + (mantissa >= mantissas_[guess + 1]);
    return (exponent * kStepsPerDoubling + step) >> (kFinestScale - scale);
  }

  // The bucket's lower bound times `factor`.
  double Above(int32_t index, int scale, double factor) const {
    const int32_t finest = index * (1 << (kFinestScale - scale));
    const uint64_t mantissa = mantissas_[finest & (kStepsPerDoubling - 1)];
    const double scaled =
        (1 + static_cast<double>(mantissa) * 0x1p-52) * factor;
    const int64_t exponent = finest >> kFinestScale;
    // The call takes longer than all the rest, and only the ends of the range
    // need it.
    if (std::abs(exponent) > 1022)
      return std::ldexp(scaled, static_cast<int>(exponent));
    return scaled * std::bit_cast<double>((exponent + 1023) << kMantissaBits);
  }

 private:
  // Each guess is for mantissas that span less than a bucket.
  static constexpr int kGuessShift = kMantissaBits - kFinestScale - 1;

  Bounds() {
    for (int step = 1; step < kStepsPerDoubling; ++step)
      mantissas_[step] = static_cast<uint64_t>(
          (PortableExp(std::numbers::ln2 * step / kStepsPerDoubling) - 1) *
          0x1p52);
    mantissas_.back() = uint64_t{1} << kMantissaBits;
    for (uint64_t i = 0; i < guesses_.size(); ++i)
      guesses_[i] = std::ranges::upper_bound(mantissas_, i << kGuessShift) -
                    mantissas_.begin() - 1;
  }

  std::array<uint64_t, kStepsPerDoubling + 1> mantissas_{};
  std::array<uint16_t, 2 * kStepsPerDoubling> guesses_{};
};

int32_t KeyOfBucket(int32_t index, bool is_negative) {
  return is_negative ? ~(index + kKeyOffset) : index + kKeyOffset;
}

int32_t IndexOfKey(int32_t key) { return (key < 0 ? ~key : key) - kKeyOffset; }

}  // namespace

void Histogram::Sum::Add(double value) {
  // Knuth's two-sum finds just what the addition rounds away.
  const double sum = high + value;
  const double taken = sum - high;
  low += (high - (sum - taken)) + (value - taken);
  high = sum;
}

void Histogram::Sum::Settle() {
  if (!std::isfinite(high) || !std::isfinite(low))
    *this = {high < 0 ? -HUGE_VAL : HUGE_VAL, 0};
}

Histogram::Histogram(const Spec& spec)
    : spec_(spec), scale_(ScaleFor(spec)), max_pages_(MaxPages(spec)) {}

absl::StatusOr<HistogramSpec> Histogram::Resolve(const Spec& spec) {
  if (spec.error >= kLeastRelativeError && spec.error <= 0.5) return spec;
  return InvalidArgument("error must be from {} to 0.5, not {}",
                         FormatNumber(kLeastRelativeError),
                         FormatNumber(spec.error));
}

absl::StatusOr<Histogram> Histogram::Create(const Spec& spec) {
  SKETCHD_RETURN_IF_ERROR(Resolve(spec).status());
  return Histogram(spec);
}

std::string Histogram::Guarantee(const Spec& spec) {
  return std::format(
      "Keeps the count, sum, minimum and maximum, and every quantile within a "
      "relative error of {}. Grows to at most {}, which holds values that span "
      "19 orders of magnitude with one sign; past that it reports a higher "
      "error.",
      FormatNumber(spec.error),
      FormatBytes(static_cast<double>(BytesAt(spec, UINT64_MAX))));
}

absl::Status Histogram::CheckSameShape(const Spec& a, const Spec& b) {
  return ScaleFor(a) == ScaleFor(b) ? absl::OkStatus() : CheckSameFields(a, b);
}

absl::StatusOr<uint64_t> Histogram::LoadOf(const Spec& /*spec*/,
                                           const WeightedValues& input) {
  SKETCHD_RETURN_IF_ERROR(WeightOf(input).status());
  return input.values.size();
}

uint64_t Histogram::BytesAt(const Spec& spec, uint64_t load) {
  return std::min<uint64_t>(load, MaxPages(spec)) *
         (sizeof(Key) + sizeof(Page));
}

absl::Status Histogram::Add(std::span<const double> values,
                            std::span<const uint64_t> weights) {
  return Apply(
             {{values.begin(), values.end()}, {weights.begin(), weights.end()}})
      .status();
}

inline uint64_t& Histogram::WeightAt(Key key) {
  const Key number = key >> kPageBits;
  // Most values are in the unbroken run of pages around the middle one.
  const size_t middle = numbers_.size() / 2;
  size_t place = numbers_.empty() ? 0 : middle + (number - numbers_[middle]);
  if (place >= numbers_.size() || numbers_[place] != number) [[unlikely]] {
    place = std::ranges::lower_bound(numbers_, number) - numbers_.begin();
    if (place == numbers_.size() || numbers_[place] != number) {
      // Doubling would take far more than the budget is told of.
      if (pages_.size() == pages_.capacity())
        pages_.reserve(pages_.size() * 9 / 8 + 1);
      numbers_.insert(numbers_.begin() + place, number);
      pages_.insert(pages_.begin() + place, Page());
    }
  }
  return pages_[place][key & ((1 << kPageBits) - 1)];
}

absl::StatusOr<Nothing> Histogram::Apply(const WeightedValues& input) {
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t more, WeightOf(input));
  SKETCHD_ASSIGN_OR_RETURN(const uint64_t total,
                           CheckedWeight(total_weight_, more));
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, input.values.size()));
  total_weight_ = total;

  const Bounds& bounds = Bounds::Get();
  for (size_t i = 0; i < input.values.size(); ++i) {
    const uint64_t weight = input.weights.empty() ? 1 : input.weights[i];
    if (weight == 0) continue;
    const double value = input.values[i] + 0.0;  // Turns -0 into 0.
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    const double product = value * static_cast<double>(weight);
    sum_.Add(product);
    if (weight > 1 && std::isfinite(product))
      sum_.Add(std::fma(value, static_cast<double>(weight), -product));
    if (value == 0) {
      zeros_ += weight;
      continue;
    }
    WeightAt(KeyOfBucket(bounds.IndexOf(std::abs(value), scale_), value < 0)) +=
        weight;
    if (numbers_.size() > max_pages_) CoarsenUntilItFits();
  }
  sum_.Settle();
  return Nothing();
}

// Calls `visit(key, weight)` for those that are not empty, in order.
void Histogram::ForEachBucket(auto visit) const {
  for (const auto& [number, page] : std::views::zip(numbers_, pages_)) {
    // A branch on each bucket would often be guessed wrong.
    uint32_t filled = 0;
    for (int i = 0; i < std::ssize(page); ++i)
      filled |= uint32_t{page[i] != 0} << i;
    for (; filled != 0; filled &= filled - 1) {
      const int i = std::countr_zero(filled);
      visit(number * (1 << kPageBits) + i, page[i]);
    }
  }
}

void Histogram::AddBuckets(const Histogram& other) {
  other.ForEachBucket([&](Key key, uint64_t weight) {
    WeightAt(KeyOfBucket(IndexOfKey(key) >> (other.scale_ - scale_),
                         key < 0)) += weight;
  });
}

void Histogram::Coarsen(int scale) {
  const Histogram finer = *this;
  scale_ = scale;
  numbers_ = {};
  pages_ = std::vector<Page>();
  AddBuckets(finer);
}

void Histogram::CoarsenUntilItFits() {
  while (numbers_.size() > max_pages_) Coarsen(scale_ - 1);
}

absl::Status Histogram::Merge(const Histogram& other) {
  SKETCHD_RETURN_IF_ERROR(CheckSameShape(spec_, other.spec_));
  SKETCHD_RETURN_IF_ERROR(
      CheckedWeight(total_weight_, other.total_weight_).status());
  SKETCHD_ASSIGN_OR_RETURN(items_, CheckedSum(items_, other.items_));
  // Adding its own buckets makes no page, so it may be this one.
  Unite(other);
  return absl::OkStatus();
}

void Histogram::Unite(const Histogram& other) {
  if (other.scale_ < scale_) Coarsen(other.scale_);
  AddBuckets(other);
  CoarsenUntilItFits();
  total_weight_ += other.total_weight_;
  zeros_ += other.zeros_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  const Sum more = other.sum_;
  sum_.Add(more.high);
  sum_.Add(more.low);
  sum_.Settle();
}

absl::StatusOr<Distribution> Histogram::Describe(
    const Question& question) const {
  SKETCHD_RETURN_IF_ERROR(question.Check());
  return Summarize(question);
}

absl::StatusOr<Distribution> Histogram::Ask(Union<Histogram> histograms,
                                            const Question& question) {
  if (histograms.empty()) return Distribution();
  if (histograms.size() == 1) return histograms[0]->Summarize(question);
  Histogram all(histograms[0]->spec_);
  for (const Histogram* histogram : histograms) {
    SKETCHD_RETURN_IF_ERROR(
        CheckedWeight(all.total_weight_, histogram->total_weight_).status());
    all.Unite(*histogram);
  }
  return all.Summarize(question);
}

Distribution Histogram::Summarize(const Question& question) const {
  if (total_weight_ == 0) return {};
  const auto total = static_cast<double>(total_weight_);
  Distribution answer{.total_weight = total_weight_,
                      .min = min_,
                      .max = max_,
                      .sum = sum_.high + sum_.low,
                      .relative_error = RelativeErrorAt(scale_)};
  if (question.with_buckets) answer.buckets = {scale_, zeros_};
  // A bucket stands for the value that is as far from each bound, in
  // proportion.
  const Bounds& bounds = Bounds::Get();
  const auto value_of = [&](Key key) {
    const double magnitude =
        bounds.Above(IndexOfKey(key), scale_, 1 + answer.relative_error);
    return std::clamp(key < 0 ? -magnitude : magnitude, min_, max_);
  };
  Centroids centroids;
  centroids.reserve(pages_.size() << kPageBits);
  uint64_t heaviest = 0;  // Zeros are known exactly, so they do not count here.
  ForEachBucket([&](Key key, uint64_t weight) {
    centroids.push_back({value_of(key), weight});
    heaviest = std::max(heaviest, weight);
    if (answer.buckets)
      (key < 0 ? answer.buckets->negative : answer.buckets->positive)
          .push_back({IndexOfKey(key), weight});
  });
  answer.error = static_cast<double>(heaviest) / total;
  if (zeros_ > 0)
    centroids.insert(
        std::ranges::lower_bound(centroids, 0.0, {}, &Centroid::mean),
        {0, zeros_});
  if (answer.buckets) std::ranges::reverse(answer.buckets->negative);
  answer.mean = std::clamp(std::isfinite(answer.sum)
                               ? answer.sum / total
                               : RunningSums(centroids).MeanBetween(0, total),
                           min_, max_);
  // A value is ranked as its bucket is, or those that equal it could count as
  // higher.
  Question by_bucket = question;
  for (std::vector<double>* values : {&by_bucket.ranks, &by_bucket.mid_ranks}) {
    for (double& value : *values) {
      if (value != 0 && value >= min_ && value <= max_)
        value = value_of(
            KeyOfBucket(bounds.IndexOf(std::abs(value), scale_), value < 0));
    }
  }
  AnswerFrom(centroids, 1, by_bucket, answer);
  return answer;
}

// A union can be coarser than any of its parts only if they have many pages.
double Histogram::ErrorOf(Union<Histogram> histograms) {
  if (histograms.empty()) return 0;
  int scale = kFinestScale;
  std::vector<Key> numbers;
  for (const Histogram* histogram : histograms) {
    scale = std::min(scale, histogram->scale_);
    numbers.append_range(histogram->numbers_);
  }
  const auto fits = [&] { return numbers.size() <= histograms[0]->max_pages_; };
  if (!fits()) {
    std::ranges::sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  }
  const auto has_scale = [&](const Histogram* one) {
    return one->scale_ == scale;
  };
  if (fits() && std::ranges::all_of(histograms, has_scale))
    return RelativeErrorAt(scale);
  Histogram all(histograms[0]->spec_);
  for (const Histogram* histogram : histograms) all.Unite(*histogram);
  return RelativeErrorAt(all.scale_);
}

Stats Histogram::stats() const {
  return {items_, pages_.size() * (sizeof(Key) + sizeof(Page)),
          RelativeErrorAt(scale_)};
}

void Histogram::Save(Writer& writer) const {
  writer.Put(items_);
  writer.Put(min_);
  writer.Put(max_);
  writer.Put(sum_);
  writer.Put(zeros_);
  writer.Put(static_cast<int8_t>(scale_));
  writer.Put(numbers_);
  for (const Page& page : pages_) writer.Put(page);
}

Histogram Histogram::Load(const Spec& spec, Reader& reader) {
  constexpr std::string_view kImpossible = "the buckets are impossible";
  Histogram loaded(spec);
  reader.Get(loaded.items_);
  reader.Get(loaded.min_);
  reader.Get(loaded.max_);
  reader.Get(loaded.sum_);
  reader.Get(loaded.zeros_);
  loaded.scale_ = reader.Get<int8_t>();
  reader.Get(loaded.numbers_);
  if (!reader.Expect(loaded.scale_ >= kCoarsestScale &&
                         loaded.scale_ <= ScaleFor(spec) &&
                         loaded.numbers_.size() <= loaded.max_pages_,
                     kImpossible))
    return Histogram(spec);

  const auto page_of = [&](double magnitude) {
    return KeyOfBucket(Bounds::Get().IndexOf(magnitude, loaded.scale_),
                       false) >>
           kPageBits;
  };
  const Key lowest = page_of(std::numeric_limits<double>::denorm_min());
  const Key highest = page_of(std::numeric_limits<double>::max());
  bool valid =
      std::ranges::adjacent_find(loaded.numbers_, std::greater_equal()) ==
      loaded.numbers_.end();
  __uint128_t weight = loaded.zeros_;
  loaded.pages_.resize(loaded.numbers_.size());
  for (const auto& [number, page] :
       std::views::zip(loaded.numbers_, loaded.pages_)) {
    reader.Get(page);
    weight = std::ranges::fold_left(page, weight, std::plus());
    const Key magnitude = number < 0 ? ~number : number;
    valid &= magnitude >= lowest && magnitude <= highest && page != Page();
  }
  loaded.total_weight_ = static_cast<uint64_t>(weight);
  const auto& [min, max] = std::pair(loaded.min_, loaded.max_);
  valid &=
      weight < Centroid::kMixed &&
      !std::isnan(loaded.sum_.high + loaded.sum_.low) &&
      (weight == 0 ? min == HUGE_VAL && max == -HUGE_VAL
                   : std::isfinite(min) && std::isfinite(max) && min <= max);
  return reader.Expect(valid, kImpossible) ? loaded : Histogram(spec);
}

}  // namespace sketchd
