#include <google/protobuf/io/coded_stream.h>

#include <bit>
#include <ranges>

#include "proto/wire/time.h"
#include "server/service/batch_codec.h"

namespace sketchd {
namespace {

using google::protobuf::io::CodedOutputStream;

// Writes protobuf's fields from the last to the first, so that a message's
// length is known by the time that it is needed. It leaves out zeros, as
// protobuf does.
class BackwardWriter {
 public:
  explicit BackwardWriter(size_t bytes) : buffer_(bytes, 0), start_(bytes) {}

  void Number(int field, uint64_t value) {
    if (value != 0) Varint(value), Varint(field << 3);
  }
  void Real(int field, double value) {
    if (value == 0) return;
    CodedOutputStream::WriteLittleEndian64ToArray(
        std::bit_cast<uint64_t>(value), Room(sizeof(value)));
    Varint(field << 3 | 1);
  }
  // `write` gives the contents.
  void Nested(int field, auto write) {
    const size_t before = size();
    write();
    Varint(size() - before);
    Varint(field << 3 | 2);
  }
  void Bytes(int field, std::string_view bytes) {
    Nested(field, [&] { std::ranges::copy(bytes, Room(bytes.size())); });
  }
  void Bools(int field, const Flags& flags) {
    if (!flags.empty())
      Nested(field, [&] { std::ranges::copy(flags, Room(flags.size())); });
  }
  void Numbers(int field, const Weights& numbers) {
    if (numbers.empty()) return;
    Nested(field, [&] {
      for (const uint64_t number : std::views::reverse(numbers)) Varint(number);
    });
  }
  void Fields(const google::protobuf::Message& message) {
    message.SerializeWithCachedSizesToArray(Room(message.ByteSizeLong()));
  }
  void Varint(uint64_t value) {
    CodedOutputStream::WriteVarint64ToArray(
        value, Room(value < 0x80 ? 1 : CodedOutputStream::VarintSize64(value)));
  }

  std::string Finish() && { return std::move(buffer_.erase(0, start_)); }

 private:
  size_t size() const { return buffer_.size() - start_; }
  uint8_t* Room(size_t bytes) {
    if (bytes > start_) [[unlikely]] {
      const size_t more = bytes + buffer_.size() / 2;
      buffer_.insert(0, more, 0);
      start_ += more;
    }
    return reinterpret_cast<uint8_t*>(&buffer_[start_ -= bytes]);
  }

  std::string buffer_;
  size_t start_;
};

void WriteAdded(const Answer& answer, size_t items, BackwardWriter& out) {
  using Response = v1::AddResponse;
  for (const std::string& item : std::views::reverse(answer.report.left))
    out.Bytes(Response::kLeftFieldNumber, item);
  out.Number(Response::kChangedFieldNumber, answer.report.changed);
  out.Numbers(Response::kCountsFieldNumber, answer.report.counts);
  out.Number(Response::kLateFieldNumber, answer.is_late ? items : 0);
  out.Real(Response::kErrorFieldNumber, answer.error);
  out.Number(Response::kCreatedFieldNumber, answer.created);
  out.Bools(Response::kIsNewFieldNumber, answer.flags);
}

void WriteRemoved(const Answer& answer, size_t items, BackwardWriter& out) {
  out.Number(v1::RemoveResponse::kLateFieldNumber, answer.is_late ? items : 0);
  out.Bools(v1::RemoveResponse::kFoundFieldNumber, answer.flags);
}

void WriteAsked(const Answer& answer, Operation::Verb verb,
                BackwardWriter& out) {
  using Response = v1::QueryResponse;
  if (const auto& covered = answer.covered) {
    out.Varint(covered->items_added);  // Even a zero, since it is optional.
    out.Varint(Response::kItemsAddedFieldNumber << 3);
    out.Nested(Response::kEndFieldNumber,
               [&] { out.Fields(wire::WriteInstant(covered->end)); });
    out.Nested(Response::kStartFieldNumber,
               [&] { out.Fields(wire::WriteInstant(covered->start)); });
  }
  if (verb == Operation::kContains) {
    return out.Nested(Response::kContainsFieldNumber, [&] {
      out.Real(v1::ContainsAnswer::kErrorFieldNumber, answer.error);
      out.Bools(v1::ContainsAnswer::kPresentFieldNumber, answer.flags);
    });
  }
  if (verb == Operation::kTally) {
    return out.Nested(Response::kTallyFieldNumber, [&] {
      out.Bools(v1::TallyAnswer::kInTopFieldNumber, answer.flags);
      out.Numbers(v1::TallyAnswer::kCountsFieldNumber, answer.report.counts);
    });
  }
  out.Nested(Response::kCountFieldNumber, [&] {
    using Count = v1::CountAnswer;
    out.Number(Count::kTotalWeightFieldNumber, answer.total_weight);
    out.Real(Count::kConfidenceFieldNumber, answer.confidence);
    out.Number(Count::kMaxOvercountFieldNumber, answer.max_overcount);
    out.Numbers(Count::kEstimatesFieldNumber, answer.report.counts);
  });
}

void WriteResponse(const Operation& operation, const Answer& answer,
                   BackwardWriter& out) {
  if (answer.message) {
    return out.Fields(v1::OperationResult::GetReflection()->GetMessage(
        *answer.message, v1::OperationResult::descriptor()->FindFieldByNumber(
                             operation.method)));
  }
  if (operation.verb == Operation::kAdd)
    return WriteAdded(answer, operation.item_count(), out);
  if (operation.verb == Operation::kRemove)
    return WriteRemoved(answer, operation.item_count(), out);
  WriteAsked(answer, operation.verb, out);
}

void WriteResult(const Operation& operation, const Answer& answer,
                 BackwardWriter& out) {
  if (answer.status.ok())
    return out.Nested(operation.method,
                      [&] { WriteResponse(operation, answer, out); });
  out.Nested(v1::OperationResult::kFailureFieldNumber, [&] {
    out.Bytes(v1::Failure::kMessageFieldNumber, MessageOf(answer.status));
    out.Number(v1::Failure::kCodeFieldNumber, answer.status.raw_code());
  });
}

}  // namespace

absl::StatusOr<std::string> WriteAnswers(v1::Operation::RequestCase method,
                                         const Batch& batch) {
  constexpr size_t kUsualBytes = 24;
  BackwardWriter out(kUsualBytes * batch.answers.size() +
                     2 * (batch.items.size() + batch.hashes.size()));
  if (method != v1::Operation::REQUEST_NOT_SET) {
    SKETCHD_RETURN_IF_ERROR(batch.answers[0].status);
    WriteResponse(batch.operations[0], batch.answers[0], out);
    return std::move(out).Finish();
  }
  out.Number(v1::BatchResponse::kTagFieldNumber, batch.tag);
  for (size_t i = batch.answers.size(); i-- > 0;) {
    out.Nested(v1::BatchResponse::kResultsFieldNumber, [&] {
      WriteResult(batch.operations[i], batch.answers[i], out);
    });
  }
  return std::move(out).Finish();
}

}  // namespace sketchd
