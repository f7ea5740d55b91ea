#ifndef SKETCHD_SERVER_REDIS_REPLIES_H_
#define SKETCHD_SERVER_REDIS_REPLIES_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace sketchd::redis {

enum class Protocol { kResp2 = 2, kResp3 = 3 };

// Collects a connection's replies, in the version of the protocol that it has
// chosen. An array or a map is its header, and then what it holds.
class Replies {
 public:
  // Neither can be used to forge a reply: line ends become escapes.
  void Status(std::string_view text);
  void Error(std::string_view line);
  void Ok() { bytes_ += "+OK\r\n"; }

  void Integer(int64_t number) { Line(':', number); }
  // The protocol's integers stop at 2^63 - 1, and so does this.
  void Count(uint64_t count);
  void Bool(bool value) { bytes_.append(BoolText(value), 4); }
  void Real(double number);
  void Bulk(std::string_view bytes);
  // Text for people, with several lines.
  void Text(std::string_view text);
  void Null() { bytes_ += is_resp3() ? "_\r\n" : "$-1\r\n"; }

  void Array(size_t size) { Line('*', static_cast<int64_t>(size)); }
  void Map(size_t pairs);
  void Set(size_t size) {
    Line(is_resp3() ? '~' : '*', static_cast<int64_t>(size));
  }
  // Whole arrays.
  void Bools(std::span<const uint8_t> values);
  void Counts(std::span<const uint64_t> counts);

  bool is_resp3() const { return protocol_ == Protocol::kResp3; }
  Protocol protocol() const { return protocol_; }
  void set_protocol(Protocol protocol) { protocol_ = protocol; }

  // What has not been taken away to be sent.
  auto& bytes(this auto& self) { return self.bytes_; }

 private:
  const char* BoolText(bool value) const {
    return &":0\r\n:1\r\n#f\r\n#t\r\n"[8 * is_resp3() + 4 * value];
  }
  void Line(char mark, int64_t number);

  Protocol protocol_ = Protocol::kResp2;
  std::string bytes_;
};

}  // namespace sketchd::redis

#endif  // SKETCHD_SERVER_REDIS_REPLIES_H_
