#include "cli/json_feed.h"

#include <boost/json/stream_parser.hpp>
#include <optional>

#include "cli/indicators.h"
#include "core/base/text.h"

namespace sketchd::cli {
namespace {

namespace json = boost::json;

// Where MISP's exports keep their attributes.
constexpr std::array kMispParts = {"response", "Event", "Object", "Attribute"};

std::string_view TextOf(const json::value* value) {
  return value != nullptr && value->is_string() ? Trim(value->get_string())
                                                : "";
}

// MISP has written these in several ways.
bool IsTrue(const json::value* flag) {
  return flag != nullptr &&
         (*flag == true || *flag == 1 || TextOf(flag) == "1");
}

bool IsMisp(const json::value& value) {
  return value.is_object() &&
         std::ranges::any_of(kMispParts, [&](const char* part) {
           const json::value* member = value.get_object().if_contains(part);
           return member != nullptr && member->is_structured();
         });
}

absl::Status CutShort(std::string_view count) {
  return InvalidArgument(
      "the file is cut short: Spamhaus ends its lists with a count, which is "
      "{}",
      count);
}

class JsonFeed {
 public:
  JsonFeed(const std::string& key, client::Feed& feed)
      : key_(key), feed_(feed) {}

  // `is_line` if the file has several documents.
  absl::Status ReadDocument(const json::value& document, bool is_line) {
    if (document.is_array()) return ReadEntries(&document);

    const json::object* members = document.if_object();
    if (members == nullptr || members->empty()) return ReadEntries(nullptr);
    // ThreatFox's API.
    if (TextOf(members->if_contains("query_status")) == "ok")
      return ReadEntries(members->if_contains("data"));
    if (is_line || IsMisp(document)) return ReadEntry(document);
    // URLhaus and ThreatFox have an array under each entry's id.
    for (const auto& member : *members)
      SKETCHD_RETURN_IF_ERROR(ReadEntries(&member.value()));
    return absl::OkStatus();
  }

  absl::Status Finish() const {
    return listings_ == 0 ? absl::OkStatus() : CutShort("missing");
  }

 private:
  absl::Status ReadEntries(const json::value* entries) {
    if (entries == nullptr || !entries->is_array())
      return InvalidArgument(
          "the JSON is not an array of entries, so it may be an error message");
    for (const json::value& entry : entries->get_array())
      SKETCHD_RETURN_IF_ERROR(ReadEntry(entry));
    return absl::OkStatus();
  }

  absl::Status ReadEntry(const json::value& entry) {
    const auto at = [&](std::string_view key) {
      return entry.get_object().if_contains(key);
    };
    if (!entry.is_object() || at(key_)) {
      feed_.Add(TextOf(entry.is_object() ? at(key_) : &entry), ++place_);
    } else if (at("ioc_type")) {
      AddIndicator({TextOf(at("ioc_type")),
                    TextOf(at("ioc") ? at("ioc") : at("ioc_value"))},
                   ++place_, feed_);
    } else if (IsMisp(entry) || at("to_ids")) {
      ReadMisp(entry);
    } else if (at("cidr")) {
      listings_ += at("sblid") != nullptr;
      feed_.Add(TextOf(at("cidr")), ++place_);
    } else if (TextOf(at("type")) == "metadata" && at("records") &&
               at("records")->is_int64()) {
      if (std::cmp_less(std::exchange(listings_, 0),
                        at("records")->get_int64()))
        return CutShort("higher");
    } else {
      return InvalidArgument("entry {} has no {}; name the key with --column",
                             place_ + 1, Quoted(key_));
    }
    return absl::OkStatus();
  }

  // Proposals and related events are under other keys, and are no part of it.
  void ReadMisp(const json::value& value) {
    if (value.is_array()) {
      for (const json::value& element : value.get_array()) ReadMisp(element);
    }
    const auto at = [&](std::string_view key) {
      return value.get_object().if_contains(key);
    };
    if (!value.is_object() || IsTrue(at("deleted"))) return;
    if (at("type") && at("value"))
      AddIndicator({TextOf(at("type")), TextOf(at("value")),
                    !at("to_ids") || IsTrue(at("to_ids"))},
                   ++place_, feed_);
    for (const char* part : kMispParts) {
      if (at(part)) ReadMisp(*at(part));
    }
  }

  const std::string& key_;
  client::Feed& feed_;
  uint64_t place_ = 0;
  uint64_t listings_ = 0;  // Spamhaus's, since its last count.
};

}  // namespace

absl::Status ReadJsonFeed(std::string_view text, const std::string& key,
                          client::Feed& feed) {
  JsonFeed reader(key, feed);
  json::stream_parser parser({}, {.allow_invalid_utf8 = true});
  bool has_several = false;
  do {
    json::error_code error;
    parser.reset();
    text =
        Trim(text.substr(parser.write_some(text.data(), text.size(), error)));
    if (!error && !parser.done()) parser.finish(error);
    if (error)
      return InvalidArgument("the JSON is damaged or cut short: {}",
                             error.message());
    has_several |= !text.empty();
    SKETCHD_RETURN_IF_ERROR(reader.ReadDocument(parser.release(), has_several));
  } while (!text.empty());
  return reader.Finish();
}

}  // namespace sketchd::cli
