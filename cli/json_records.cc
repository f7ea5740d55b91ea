#include <boost/json/basic_parser_impl.hpp>
#include <print>
#include <utility>

#include "cli/records.h"

namespace sketchd::cli {
namespace {

// Collects the values at some paths. It is a handler for Boost.JSON's parser,
// since a parsed document has lost the last digits of long numbers.
class ValueFinder {
 public:
  using Text = boost::json::string_view;
  using Error = boost::json::error_code;

  // NOLINTBEGIN(readability-identifier-naming): the names are Boost.JSON's.
  static constexpr size_t max_array_size = SIZE_MAX;
  static constexpr size_t max_object_size = SIZE_MAX;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;
  // NOLINTEND(readability-identifier-naming)

  explicit ValueFinder(const std::vector<Pick>& picks)
      : picks_(picks), values_(picks.size()) {}

  const std::vector<std::string>& values(size_t pick) const {
    return values_[pick];
  }

  bool on_document_begin(Error&) {
    for (auto& values : values_) values.clear();
    // A line that was cut short has left these behind.
    path_.clear();
    outer_paths_.clear();
    text_.clear();
    return true;
  }
  bool on_object_begin(Error&) {
    outer_paths_.push_back(path_.size());
    return true;
  }
  bool on_key(Text last_part, size_t, Error&) {
    path_.resize(outer_paths_.back());
    if (outer_paths_.size() > 1) path_ += '.';
    path_.append(text_).append(last_part);
    text_.clear();
    return true;
  }
  bool on_object_end(size_t, Error&) {
    path_.resize(outer_paths_.back());
    outer_paths_.pop_back();
    return true;
  }

  bool on_key_part(Text part, size_t, Error&) { return AddPart(part); }
  bool on_string_part(Text part, size_t, Error&) { return AddPart(part); }
  bool on_number_part(Text part, Error&) { return AddPart(part); }
  bool on_string(Text part, size_t, Error&) { return EndValue(part); }
  bool on_int64(int64_t, Text part, Error&) { return EndValue(part); }
  bool on_uint64(uint64_t, Text part, Error&) { return EndValue(part); }
  bool on_double(double, Text part, Error&) { return EndValue(part); }
  bool on_bool(bool value, Error&) {
    return EndValue(value ? "true" : "false");
  }

  static bool on_null(Error&) { return true; }
  static bool on_array_begin(Error&) { return true; }
  static bool on_array_end(size_t, Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_comment_part(Text, Error&) { return true; }
  static bool on_comment(Text, Error&) { return true; }

 private:
  bool AddPart(Text part) {
    text_.append(part);
    return true;
  }

  bool EndValue(Text last_part) {
    for (size_t i = 0; i < picks_.size(); ++i) {
      if (path_ != picks_[i].name) continue;
      const std::string value = text_ + std::string(last_part);
      if (!Trim(value).empty()) values_[i].emplace_back(Trim(value));
    }
    text_.clear();
    return true;
  }

  const std::vector<Pick>& picks_;
  std::vector<std::vector<std::string>> values_;
  std::string path_;
  std::vector<size_t> outer_paths_;  // Their lengths.
  std::string text_;
};

class JsonLines final : public Records {
 public:
  explicit JsonLines(std::vector<Pick> picks)
      : picks_(std::move(picks)), parser_({.max_depth = 256}, picks_) {}

  absl::Status Feed(std::string_view line) override {
    line = Trim(line);
    if (line.empty()) return absl::OkStatus();
    SKETCHD_RETURN_IF_ERROR(Parse(line));
    ++lines_;
    const std::vector<std::string>& items =
        parser_.handler().values(picks_.size() - 1);
    if (items.empty()) return absl::OkStatus();
    ++lines_with_items_;
    for (size_t i = 0; i + 1 < picks_.size(); ++i) {
      const std::vector<std::string>& values = parser_.handler().values(i);
      if (values.size() != 1)
        return InvalidArgument("the line has {} values for {}, and needs one",
                               values.size(), Quoted(picks_[i].name));
      SKETCHD_RETURN_IF_ERROR(picks_[i].consume(values[0]));
    }
    for (const std::string& item : items)
      SKETCHD_RETURN_IF_ERROR(picks_.back().consume(item));
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    const std::string& name = picks_.back().name;
    if (lines_ == lines_with_items_) return absl::OkStatus();
    if (lines_with_items_ == 0)
      return InvalidArgument("no line has a text or a number for {}",
                             Quoted(name));
    std::println(stderr, "sketchctl: {} of the lines had nothing for {}",
                 FormatCount(lines_ - lines_with_items_), Quoted(name));
    return absl::OkStatus();
  }

 private:
  absl::Status Parse(std::string_view line) {
    boost::json::error_code error;
    parser_.reset();
    const size_t parsed =
        parser_.write_some(/*more=*/false, line.data(), line.size(), error);
    if (!error && parsed == line.size() && line.starts_with('{'))
      return absl::OkStatus();
    if (line.starts_with('[') && lines_ == 0)
      return Unskippable(InvalidArgument(
          "the file is a JSON array, and --field reads an object on each line; "
          "convert it, as with jq -c '.[]'"));
    return InvalidArgument("the line is not one JSON object{}",
                           error ? ": " + error.message() : "");
  }

  const std::vector<Pick> picks_;
  boost::json::basic_parser<ValueFinder> parser_;
  uint64_t lines_ = 0;
  uint64_t lines_with_items_ = 0;
};

}  // namespace

std::unique_ptr<Records> JsonRecords(std::vector<Pick> picks) {
  return std::make_unique<JsonLines>(std::move(picks));
}

}  // namespace sketchd::cli
