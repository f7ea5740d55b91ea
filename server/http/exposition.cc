// The numbers of fields are those in Prometheus's metrics.proto.

#include "server/http/exposition.h"

#include <prometheus/text_serializer.h>

#include <limits>
#include <map>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace sketchd::http {
namespace {

using prometheus::MetricType;
using protozero::pbf_writer;

constexpr int kFinestSchema = 8;

// Prometheus numbers a bucket by its upper bound. Each gets a span of its own.
void WriteSide(
    const google::protobuf::RepeatedPtrField<v1::Buckets::Bucket>& buckets,
    int shift, uint32_t span_field, pbf_writer& histogram) {
  enum : uint8_t { kOffset = 1, kLength };
  std::map<int32_t, int64_t> weights;
  for (const auto& bucket : buckets)
    weights[(bucket.index() >> shift) + 1] += bucket.weight();
  int32_t next = 0;
  for (const int32_t index : weights | std::views::keys) {
    pbf_writer span(histogram, span_field);
    span.add_sint32(kOffset, index - std::exchange(next, index + 1));
    span.add_uint32(kLength, 1);
  }
  int64_t last = 0;
  for (const int64_t weight : weights | std::views::values)
    histogram.add_sint64(span_field + 1, weight - std::exchange(last, weight));
}

void WriteHistogram(const prometheus::ClientMetric::Histogram& classic,
                    const v1::Buckets* native, pbf_writer histogram) {
  enum : uint8_t {
    kCount = 1,
    kSum,
    kBucket,
    kSchema = 5,
    kZeroThreshold,
    kZeroCount,
    kNegativeSpan = 9,
    kPositiveSpan = 12
  };
  histogram.add_uint64(kCount, classic.sample_count);
  histogram.add_double(kSum, classic.sample_sum);
  for (const auto& [count, upper_bound] : classic.bucket) {
    pbf_writer bucket(histogram, kBucket);
    bucket.add_uint64(1, count);
    bucket.add_double(2, upper_bound);
  }
  if (native == nullptr) return;
  const int schema = std::min(native->scale(), kFinestSchema);
  histogram.add_sint32(kSchema, schema);
  // With 0, Prometheus would take an empty one for a classic histogram.
  histogram.add_double(kZeroThreshold, std::numeric_limits<double>::min());
  histogram.add_uint64(kZeroCount, native->zeros());
  WriteSide(native->negative(), native->scale() - schema, kNegativeSpan,
            histogram);
  WriteSide(native->positive(), native->scale() - schema, kPositiveSpan,
            histogram);
}

void WriteMetric(const Family& family, size_t place, pbf_writer written) {
  enum : uint8_t { kLabel = 1, kGauge, kCounter, kHistogram = 7 };
  const prometheus::ClientMetric& metric = family.metric[place];
  for (const auto& [name, value] : metric.label) {
    pbf_writer label(written, kLabel);
    label.add_string(1, name);
    label.add_string(2, value);
  }
  if (family.type == MetricType::Histogram) {
    WriteHistogram(metric.histogram,
                   family.buckets.empty() ? nullptr : &family.buckets[place],
                   pbf_writer(written, kHistogram));
  } else {
    const bool is_counter = family.type == MetricType::Counter;
    pbf_writer(written, is_counter ? kCounter : kGauge)
        .add_double(1, is_counter ? metric.counter.value : metric.gauge.value);
  }
}

std::string WriteFamily(const Family& family) {
  enum : uint8_t { kName = 1, kHelp, kType, kMetric };
  enum : uint8_t { kCounter, kGauge, kHistogram = 4, kGaugeHistogram };
  std::string bytes;
  pbf_writer message(bytes);
  message.add_string(kName, family.name);
  message.add_string(kHelp, family.help);
  message.add_enum(kType, family.type == MetricType::Counter ? kCounter
                          : family.type == MetricType::Gauge ? kGauge
                          : family.can_fall                  ? kGaugeHistogram
                                                             : kHistogram);
  for (size_t place = 0; place < family.metric.size(); ++place)
    WriteMetric(family, place, pbf_writer(message, kMetric));
  return bytes;
}

}  // namespace

Response Expose(std::vector<Family> families, std::string_view accept) {
  if (!accept.contains("application/vnd.google.protobuf")) {
    return {200, "text/plain; version=0.0.4; charset=utf-8",
            prometheus::TextSerializer().Serialize(
                {std::from_range, families | std::views::as_rvalue})};
  }
  Response response{
      200,
      "application/vnd.google.protobuf; "
      "proto=io.prometheus.client.MetricFamily; encoding=delimited"};
  for (const Family& family : families) {
    const std::string message = WriteFamily(family);
    protozero::add_varint_to_buffer(&response.body, message.size());
    response.body += message;
  }
  return response;
}

}  // namespace sketchd::http
