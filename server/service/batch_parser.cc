#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "core/base/text.h"
#include "proto/wire/parser.h"
#include "server/service/batch_codec.h"

namespace sketchd {
namespace {

using protozero::pbf_reader;
using wire::ItemsView;

constexpr uint32_t WithLength(int field) {
  return protozero::tag_and_type(field,
                                 protozero::pbf_wire_type::length_delimited);
}
constexpr uint32_t AsVarint(int field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

std::string_view GetBytes(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

bool GetText(pbf_reader& reader, std::string_view& text) {
  return IsUtf8(text = GetBytes(reader));
}

bool GetFlag(pbf_reader& reader, bool& flag) {
  flag = reader.get_uint64() != 0;
  return true;
}

bool GetOnce(pbf_reader& reader, std::optional<std::string_view>& bytes) {
  return !std::exchange(bytes, GetBytes(reader));
}

bool GetArray(pbf_reader& reader, auto& column) {
  const std::string_view bytes = GetBytes(reader);
  const size_t before = column.size();
  const size_t count = bytes.size() / sizeof(column[0]);
  column.resize(before + count);
  std::memcpy(column.data() + before, bytes.data(), count * sizeof(column[0]));
  return bytes.size() % sizeof(column[0]) == 0;
}

// Calls `take(reader)` at each field, until that returns false.
bool ForEachField(std::string_view bytes, auto take) {
  for (pbf_reader reader(bytes.data(), bytes.size()); reader.next();) {
    if (!take(reader)) return false;
  }
  return true;
}

Operation::Cells Since(size_t first, const auto& column) {
  return {static_cast<uint32_t>(first),
          static_cast<uint32_t>(column.size() - first)};
}

bool GetRequestId(pbf_reader& outer, std::optional<RequestId>& request) {
  if (request) return false;
  RequestId& id = request.emplace();
  return ForEachField(GetBytes(outer), [&](pbf_reader& reader) {
    switch (reader.tag_and_type()) {
      case WithLength(v1::RequestId::kClientFieldNumber):
        return GetText(reader, id.client);
      case AsVarint(v1::RequestId::kSequenceFieldNumber):
        return id.sequence = reader.get_uint64(), true;
      case AsVarint(v1::RequestId::kConfirmedFieldNumber):
        return id.confirmed = reader.get_uint64(), true;
      case AsVarint(v1::RequestId::kIndexFieldNumber):
        return id.index = reader.get_uint32(), true;
      default:
        return false;
    }
  });
}

// Reads the bytes that protobuf itself would write. Its methods return false at
// anything else: an unknown field, a message in two parts, or an error.
class BatchParser {
 public:
  explicit BatchParser(Batch& batch) : batch_(batch) {}

  bool Parse(v1::Operation::RequestCase method, std::string_view bytes) try {
    return method == v1::Operation::REQUEST_NOT_SET ? ParseAll(bytes)
                                                    : ParseOne(method, bytes);
  } catch (const protozero::exception&) {
    return false;
  }

  size_t operations() const { return operations_; }

 private:
  bool ParseAll(std::string_view bytes) {
    using Request = v1::BatchRequest;
    for (pbf_reader reader(bytes.data(), bytes.size());
         reader.next(Request::kOperationsFieldNumber); reader.skip())
      ++operations_;
    if (operations_ > wire::kMaxOperations) return true;
    batch_.operations.reserve(operations_);
    return ForEachField(bytes, [&](pbf_reader& reader) {
      switch (reader.tag_and_type()) {
        case WithLength(Request::kOperationsFieldNumber):
          return ParseChoice(GetBytes(reader));
        case AsVarint(Request::kTagFieldNumber):
          return batch_.tag = reader.get_uint64(), true;
        case AsVarint(Request::kAtomicFieldNumber):
          return GetFlag(reader, batch_.is_atomic);
        case WithLength(Request::kRequestIdFieldNumber):
          return GetRequestId(reader, batch_.request);
        default:
          return false;
      }
    });
  }

  bool ParseChoice(std::string_view bytes) {
    pbf_reader reader(bytes.data(), bytes.size());
    if (!reader.next())
      return batch_.operations.push_back({.bytes = bytes}), true;
    const auto field = static_cast<int>(reader.tag());
    return field <= v1::Operation::kUpdate &&
           reader.tag_and_type() == WithLength(field) &&
           ParseOne(static_cast<v1::Operation::RequestCase>(field),
                    GetBytes(reader)) &&
           !reader.next();
  }

  bool ParseOne(v1::Operation::RequestCase method, std::string_view bytes) {
    Operation& operation = batch_.operations.emplace_back();
    operation.method = method;
    operation.bytes = bytes;
    if (method == v1::Operation::kAdd) return ParseAdd(operation);
    if (method == v1::Operation::kRemove) return ParseRemove(operation);
    if (method == v1::Operation::kQuery && ParseItemQuery(operation))
      return true;
    operation = {.method = method, .bytes = bytes};
    return ParseAsMessage(operation);
  }

  bool ParseAdd(Operation& add) {
    using Request = v1::AddRequest;
    add.verb = Operation::kAdd;
    const size_t values = batch_.values.size();
    const size_t weights = batch_.weights.size();
    const bool is_regular = ForEachField(*add.bytes, [&](pbf_reader& reader) {
      switch (reader.tag_and_type()) {
        case WithLength(Request::kValuesFieldNumber):
          return GetArray(reader, batch_.values);
        case WithLength(Request::kWeightsFieldNumber):
          for (const uint64_t weight : reader.get_packed_uint64())
            batch_.weights.push_back(weight);
          return true;
        case WithLength(Request::kDocumentsFieldNumber):
          return reader.skip(), add.message || ParseAsMessage(add);
        case WithLength(Request::kCreateFieldNumber):
          return GetOnce(reader, add.create);
        case WithLength(Request::kExpiryFieldNumber):
          return GetOnce(reader, add.expiry);

        case AsVarint(Request::kReportFieldNumber):
          return GetFlag(reader, add.options.report);
        case AsVarint(Request::kIfAbsentFieldNumber):
          return GetFlag(reader, add.options.if_absent);
        case AsVarint(Request::kAnySpecFieldNumber):
          return GetFlag(reader, add.options.any_spec);
        default:
          return ParseEditField<Request>(reader, add);
      }
    });
    add.values = Since(values, batch_.values);
    add.weights = Since(weights, batch_.weights);
    return is_regular;
  }

  bool ParseRemove(Operation& remove) {
    remove.verb = Operation::kRemove;
    return ForEachField(*remove.bytes, [&](pbf_reader& reader) {
      return ParseEditField<v1::RemoveRequest>(reader, remove);
    });
  }

  template <class Request>
  bool ParseEditField(pbf_reader& reader, Operation& edit) {
    switch (reader.tag_and_type()) {
      case WithLength(Request::kNameFieldNumber):
        return GetText(reader, edit.name);
      case WithLength(Request::kItemsFieldNumber):
        return ParseItems(GetBytes(reader), edit);
      case WithLength(Request::kTimeFieldNumber):
        return GetOnce(reader, edit.time);
      case WithLength(Request::kRequestIdFieldNumber):
        return GetRequestId(reader, edit.request);
      case WithLength(Request::kKindFieldNumber):
        return GetText(reader, edit.kind);
      default:
        return false;
    }
  }

  // False unless it only asks one sketch about items.
  bool ParseItemQuery(Operation& query) {
    using Request = v1::QueryRequest;
    int names = 0;
    std::optional<std::string_view> items;
    const bool is_plain = ForEachField(*query.bytes, [&](pbf_reader& reader) {
      switch (reader.tag_and_type()) {
        case WithLength(Request::kNamesFieldNumber):
          return ++names, GetText(reader, query.name);
        case WithLength(Request::kContainsFieldNumber):
          return query.verb = Operation::kContains, GetOnce(reader, items);
        case WithLength(Request::kCountFieldNumber):
          return query.verb = Operation::kCount, GetOnce(reader, items);
        case WithLength(Request::kTallyFieldNumber):
          return query.verb = Operation::kTally, GetOnce(reader, items);
        case WithLength(Request::kKindFieldNumber):
          return GetText(reader, query.kind);
        case AsVarint(Request::kPeekFieldNumber):
          return GetFlag(reader, query.peek);
        case AsVarint(Request::kAllowStaleFieldNumber):
          return GetFlag(reader, query.allow_stale);
        default:
          return false;
      }
    });
    return is_plain && names == 1 && items && ParseItems(*items, query);
  }

  bool ParseItems(std::string_view bytes, Operation& operation) {
    using Message = v1::Items;
    if (std::exchange(operation.form, ItemsView::kItems) != ItemsView::kNone)
      return false;
    const size_t items = batch_.items.size();
    const size_t hashes = batch_.hashes.size();
    size_t count = 0;
    const auto take = [&](std::string_view item) {
      if (++count <= wire::kMaxItems) batch_.items.push_back(item);
      return true;
    };
    uint32_t fields = 0;
    std::string_view packed;
    bool lengths_fit = true;
    const bool is_regular = ForEachField(bytes, [&](pbf_reader& reader) {
      const uint32_t before =
          std::exchange(fields, fields | 1 << reader.tag() % 32);
      switch (std::string_view text; reader.tag_and_type()) {
        case WithLength(Message::kTextsFieldNumber):
          return GetText(reader, text) && take(text);
        case WithLength(Message::kValuesFieldNumber):
          return take(GetBytes(reader));
        case WithLength(Message::kPackedFieldNumber):
          packed = GetBytes(reader);
          return !(before & 1 << Message::kLengthsFieldNumber);
        case WithLength(Message::kLengthsFieldNumber):
          for (const uint32_t length : reader.get_packed_uint32()) {
            lengths_fit &= length <= packed.size();
            take(packed.substr(0, length));
            packed.remove_prefix(std::min<size_t>(length, packed.size()));
          }
          return true;
        case WithLength(Message::kHashedFieldNumber):
          return before != fields && ParseHashed(GetBytes(reader), operation);
        default:
          return false;
      }
    });
    if (!is_regular) return false;
    operation.items = operation.form == ItemsView::kItems
                          ? Since(items, batch_.items)
                          : Since(hashes, batch_.hashes);
    operation.malformed =
        wire::CheckCount(count + batch_.hashes.size() - hashes);
    constexpr uint32_t kPacked =
        1 << Message::kPackedFieldNumber | 1 << Message::kLengthsFieldNumber;
    const bool has_one_form = std::popcount(fields) <= 1 || fields == kPacked;
    if (!operation.malformed.ok() ||
        (has_one_form && lengths_fit && packed.empty()))
      return true;
    // Only an empty field can have made it look wrong, and protobuf drops
    // those.
    Message message;
    return wire::ParseMessage(bytes, message) &&
           !(operation.malformed = wire::CheckForm(message)).ok();
  }

  bool ParseHashed(std::string_view bytes, Operation& operation) {
    bool ignore_case = false;
    const bool is_regular = ForEachField(bytes, [&](pbf_reader& reader) {
      switch (reader.tag_and_type()) {
        case WithLength(v1::HashedItems::kHashesFieldNumber):
          return GetArray(reader, batch_.hashes);
        case AsVarint(v1::HashedItems::kIgnoreCaseFieldNumber):
          return GetFlag(reader, ignore_case);
        default:
          return false;
      }
    });
    operation.form =
        ignore_case ? ItemsView::kHashesIgnoringCase : ItemsView::kHashes;
    return is_regular;
  }

  static bool ParseAsMessage(Operation& operation) {
    auto message = std::make_unique<v1::Operation>();
    if (!ParseOperation(operation, *message).ok()) return false;
    operation.TakeMessage(std::move(message));
    return true;
  }

  Batch& batch_;
  size_t operations_ = 0;
};

google::protobuf::Message& RequestIn(v1::Operation& message, int method) {
  return *v1::Operation::GetReflection()->MutableMessage(
      &message, v1::Operation::descriptor()->FindFieldByNumber(method));
}

}  // namespace

absl::Status ParseOperation(const Operation& operation,
                            v1::Operation& message) {
  if (operation.method == v1::Operation::REQUEST_NOT_SET)
    return absl::OkStatus();
  return wire::Parse(*operation.bytes, RequestIn(message, operation.method));
}

absl::Status ParseBatch(v1::Operation::RequestCase method,
                        std::string_view bytes, Batch& batch) {
  std::optional<BatchParser> parser(std::in_place, batch);
  if (!parser->Parse(method, bytes)) {
    // Protobuf decides what anything unusual means, and writes it as usual.
    v1::BatchRequest whole;
    auto& request = method == v1::Operation::REQUEST_NOT_SET
                        ? whole
                        : RequestIn(*whole.add_operations(), method);
    SKETCHD_RETURN_IF_ERROR(wire::Parse(bytes, request));
    request.DiscardUnknownFields();
    batch = {};
    bytes = batch.kept.emplace_front(request.SerializeAsString());
    if (!parser.emplace(batch).Parse(method, bytes))
      return InvalidArgument("the {} cannot be read", request.GetTypeName());
  }
  if (parser->operations() <= wire::kMaxOperations) return absl::OkStatus();
  return InvalidArgument("a batch has {} operations and the limit is {}",
                         FormatCount(parser->operations()),
                         FormatCount(wire::kMaxOperations));
}

}  // namespace sketchd
