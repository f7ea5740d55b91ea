#ifndef SKETCHD_CLIENT_HANDLE_H_
#define SKETCHD_CLIENT_HANDLE_H_

#include <concepts>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection.h"
#include "core/sketch/edits.h"

namespace sketchd::client {

// A parameter that takes any range of strings, or a braced list, as items.
class ItemList {
 public:
  // NOLINTBEGIN(google-explicit-constructor): converting is its purpose.
  ItemList(std::initializer_list<std::string_view> items) : copied_(items) {}

  // Not ranges that make their strings on the fly: the views would dangle.
  template <std::ranges::forward_range Range>
    requires std::convertible_to<std::ranges::range_reference_t<Range>,
                                 std::string_view> &&
             (std::is_lvalue_reference_v<
                  std::ranges::range_reference_t<Range>> ||
              std::same_as<std::ranges::range_value_t<Range>, std::string_view>)
  ItemList(Range&& items) {
    if constexpr (std::convertible_to<Range, Items>) {
      borrowed_ = items;
    } else {
      for (const auto& item : items) copied_.emplace_back(item);
    }
  }
  // NOLINTEND(google-explicit-constructor)

  Items view() const { return copied_.empty() ? borrowed_ : copied_; }

 private:
  Items borrowed_;
  std::vector<std::string_view> copied_;
};

// Large enough that a call's own cost vanishes, small enough to keep the
// server's threads free for others, and to fit a message with the longest items
// that a top-K takes.
inline constexpr size_t kItemsPerCall = 8'192;

// How many of the first items were certainly added, or removed, before the call
// failed.
uint64_t ItemsAdded(const absl::Status& failure);

enum class IfMissing { kFail, kSkip };

// Sketches to ask as their union.
struct Selection {
  std::vector<std::string> names;
  std::string prefix;  // If it is not empty, also all that start with it.
  IfMissing if_missing = IfMissing::kFail;
};

// How a selection's sketches are answered apart.
struct Grouping {
  // Each by itself, or a union for each value of this part of their names.
  // Parts have ":" between them, and count from 1.
  std::optional<uint32_t> part;
};

// A sketch on the server, in the API's own messages; the typed handles build on
// it. Items are hashed here if the kind allows, which leaves less to send.
// Input of any size is split into calls that go one after another, and their
// responses are joined. Arguments are needed only until a method returns. Cheap
// to copy, thread-safe, and must not outlive its Client.
class Handle {
 public:
  using Reply = absl::StatusOr<v1::OperationResult>;

  Handle(Connection& connection, std::string name, const SketchSpec& spec,
         Timeout timeout)
      : connection_(&connection),
        name_(std::move(name)),
        spec_(spec),
        timeout_(timeout) {}
  // A union has no name or spec, and takes no writes.
  Handle(Connection& connection, Selection selection, Timeout timeout)
      : connection_(&connection),
        selection_(std::make_shared<Selection>(std::move(selection))),
        timeout_(timeout) {}

  const std::string& name() const { return name_; }
  const SketchSpec& spec() const { return spec_; }

  // For each call from now on, with its retries.
  void set_timeout(Timeout timeout) { timeout_ = timeout; }
  // In a cluster: queries from now on are faster and need no quorum, but may
  // miss the latest writes.
  void set_allow_stale(bool allow_stale) { allow_stale_ = allow_stale; }

  // In place of kItemsPerCall, for input that is known to fit a message.
  void set_items_per_call(size_t items) { items_per_call_ = items; }

  // For a window: the time of writes from now on, and what queries are about. A
  // write that is too late for the window is OUT_OF_RANGE.
  void set_event_time(std::optional<Instant> time) { event_time_ = time; }
  void set_span(const Span& span) { span_ = span; }
  void set_by_slice(bool by_slice) { by_slice_ = by_slice; }
  void set_grouping(std::optional<Grouping> grouping) { grouping_ = grouping; }

  // These take a weight for each item or value, or none.
  void SendAdd(Items items, std::span<const uint64_t> weights,
               Callback<Reply> done, EditOptions options = {}) const;
  void SendAdd(std::span<const double> values,
               std::span<const uint64_t> weights, Callback<Reply> done) const;

  void SendAdd(std::vector<v1::Document> documents, Callback<Reply> done) const;
  void SendRemove(Items items, Callback<Reply> done) const;

  // `question` picks the field of the request that the items go in. By slice or
  // by group, there may be at most kItemsPerCall.
  using ItemQuestion = v1::Items* (v1::QueryRequest::*)();
  void SendQuery(Items items, ItemQuestion question,
                 Callback<Reply> done) const;

  // For a question that is not about items. Fills in the rest of the request.
  void SendQuery(v1::QueryRequest request, Callback<Reply> done) const;

 private:
  void WriteItems(Items items, v1::Items& message) const;
  void AddressWrite(auto& request) const;
  void AddressQuery(v1::QueryRequest& request) const;
  // `fill(first, count, operation)` makes the call for some of the items.
  void SendInParts(size_t items, auto fill, Callback<Reply> done) const;
  // `write(first, count, request)` puts some of the `total` in a request.
  void SendAddInParts(size_t total, std::span<const uint64_t> weights,
                      auto write, Callback<Reply> done) const;

  Connection* connection_;
  std::string name_;
  SketchSpec spec_;
  std::shared_ptr<const Selection> selection_;
  Timeout timeout_;
  size_t items_per_call_ = kItemsPerCall;
  std::optional<Instant> event_time_;
  Span span_;
  std::optional<Grouping> grouping_;
  bool by_slice_ = false;
  bool allow_stale_ = false;
};

// What the handles of mergeable kinds have for windows. Each gives a copy:
//   visitors.Last(5min).Distinct()
class InTime {
 public:
  // Writes are for this time, not for now.
  auto At(this auto copy, Instant time) {
    copy.set_event_time(time);
    return copy;
  }

  // Queries are about this part of the window.
  auto During(this auto copy, const Span& span) {
    copy.set_span(span);
    return copy;
  }
  auto Last(this const auto& self, Duration duration) {
    return self.During({.last = duration});
  }
};

// A window's answer for each slice, oldest first.
template <class Answer>
struct Slice {
  Instant from;
  Instant to;
  Answer answer;
};
template <class Answer>
using Series = std::vector<Slice<Answer>>;

// An answer for each group, by the sketch's name or the part that the names
// share.
template <class Answer>
using Groups = std::map<std::string, Answer>;

}  // namespace sketchd::client

#endif  // SKETCHD_CLIENT_HANDLE_H_
