#include "proto/wire/parser.h"

#include <google/protobuf/io/coded_stream.h>

#include <bitset>

#include "core/base/text.h"
#include "sketchd/v1/kinds.pb.h"

namespace sketchd::wire {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::io::CodedInputStream;

// A shorter field has too few items to repay the search.
constexpr size_t kWorthOpening = 256;

enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

// The fields of one encoded message.
class FieldReader {
 public:
  explicit FieldReader(std::string_view bytes)
      : bytes_(bytes),
        stream_(reinterpret_cast<const uint8_t*>(bytes.data()),
                static_cast<int>(bytes.size())) {}

  bool at_end() const { return offset() == bytes_.size(); }
  size_t offset() const { return stream_.CurrentPosition(); }

  // Returns the next field's tag, or 0 if it is malformed. Sets `value` if it
  // has a length.
  uint32_t Next(std::string_view& value) {
    const uint32_t tag = stream_.ReadTagNoLastTag();
    uint64_t number = 0;
    if (tag % 8 == kLengthDelimited) {
      if (!stream_.ReadVarint64(&number) || number > bytes_.size() - offset())
        return 0;
      value = {bytes_.data() + offset(), number};
      return stream_.Skip(static_cast<int>(number)) ? tag : 0;
    }
    value = {};
    const bool skipped = tag % 8 == kVarint ? stream_.ReadVarint64(&number)
                         : tag % 8 == kFixed64
                             ? stream_.Skip(8)
                             : tag % 8 == kFixed32 && stream_.Skip(4);
    return skipped ? tag : 0;
  }

 private:
  std::string_view bytes_;
  CodedInputStream stream_;
};

constexpr uint32_t kTextsTag =
    v1::Items::kTextsFieldNumber * 8 + kLengthDelimited;
constexpr uint32_t kValuesTag =
    v1::Items::kValuesFieldNumber * 8 + kLengthDelimited;

// False unless the bytes are one valid list, of `list_tag`, and nothing else.
bool PackList(std::string_view bytes, uint32_t list_tag, v1::Items& items) {
  std::string& packed = *items.mutable_packed();
  packed.resize(bytes.size());
  char* end = packed.data();
  auto& lengths = *items.mutable_lengths();
  bool splits_a_character = false;
  for (FieldReader fields(bytes); !fields.at_end();) {
    std::string_view item;
    if (fields.Next(item) != list_tag) return false;
    splits_a_character |= !item.empty() && (item[0] & 0xc0) == 0x80;
    end += item.copy(end, item.size());
    lengths.Add(item.size());
  }
  packed.resize(end - packed.data());
  return list_tag == kValuesTag || (!splits_a_character && IsUtf8(packed));
}

bool MergeAsUsual(std::string_view bytes, Message& message) {
  if (bytes.empty()) return true;
  CodedInputStream stream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
  return message.MergeFromCodedStream(&stream) &&
         stream.ConsumedEntireMessage();
}

// Descends into the long fields that are messages, and leaves the rest to
// protobuf. False at anything unusual, such as a message that comes in two
// parts.
bool MergePacking(std::string_view bytes, Message& message) {
  if (auto* items =
          google::protobuf::DynamicCastToGenerated<v1::Items>(&message)) {
    const uint32_t tag = static_cast<uint8_t>(bytes[0]);
    return tag == kTextsTag || tag == kValuesTag ? PackList(bytes, tag, *items)
                                                 : MergeAsUsual(bytes, message);
  }
  const auto& reflection = *message.GetReflection();
  std::bitset<64> seen;
  size_t merged = 0;
  for (FieldReader fields(bytes); !fields.at_end();) {
    const size_t start = fields.offset();
    std::string_view value;
    const uint32_t tag = fields.Next(value);
    if (tag == 0) return false;
    const FieldDescriptor* field =
        message.GetDescriptor()->FindFieldByNumber(static_cast<int>(tag / 8));
    if (field == nullptr || field->message_type() == nullptr) continue;
    if (!field->is_repeated() && seen[field->index()]) return false;
    seen[field->index()] = true;
    if (value.size() < kWorthOpening) continue;
    if (!MergeAsUsual(bytes.substr(merged, start - merged), message) ||
        !MergePacking(value,
                      field->is_repeated()
                          ? *reflection.AddMessage(&message, field)
                          : *reflection.MutableMessage(&message, field))) {
      return false;
    }
    merged = fields.offset();
  }
  return MergeAsUsual(bytes.substr(merged), message);
}

}  // namespace

bool ParseMessage(std::string_view bytes, Message& message) {
  message.Clear();
  // An answer has no Items, and may nest without end.
  return (bytes.size() >= kWorthOpening &&
          message.GetDescriptor()->name().ends_with("Request") &&
          MergePacking(bytes, message)) ||
         message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
}

}  // namespace sketchd::wire
