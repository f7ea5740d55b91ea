#include "cli/item_stream.h"

#include <future>
#include <utility>

namespace sketchd::cli {
namespace {

// Items, copied end to end.
class ItemBatch {
 public:
  void Add(std::string_view item) {
    bytes_ += item;
    lengths_.push_back(item.size());
  }

  // Small enough that the client sends it as one call, so it is applied whole.
  bool full() const {
    return lengths_.size() >= client::kItemsPerCall || bytes_.size() >= 1 << 20;
  }
  bool empty() const { return lengths_.empty(); }

  std::vector<std::string_view> Views() const {
    std::vector<std::string_view> views;
    views.reserve(lengths_.size());
    const char* next = bytes_.data();
    for (const size_t length : lengths_) {
      views.emplace_back(std::exchange(next, next + length), length);
    }
    return views;
  }

 private:
  std::string bytes_;
  std::vector<size_t> lengths_;
};

}  // namespace

absl::Status StreamItems(const ItemSource& source, const Consumer& check,
                         const SendItems& send, const ReceiveReply& receive) {
  using Reply = client::Handle::Reply;
  ItemBatch filling;
  ItemBatch sent;
  std::future<Reply> reply;
  absl::Status failure;  // Kept apart because no line of the file is at fault.

  const auto collect = [&] {
    if (!reply.valid()) return;
    const Reply response = reply.get();
    failure = response.status();
    if (response.ok()) receive(sent.Views(), *response);
  };
  const auto flush = [&] {
    collect();
    if (!failure.ok()) return;
    sent = std::exchange(filling, {});
    reply = client::AsFuture<Reply>(
        [&](auto done) { send(sent.Views(), std::move(done)); });
  };

  const absl::Status read = ReadItems(source, [&](std::string_view item) {
    if (check) SKETCHD_RETURN_IF_ERROR(check(item));
    filling.Add(item);
    if (filling.full()) flush();
    return failure;
  });
  // Even no items make a call, so that a wrong question is noticed.
  if (read.ok() && (!filling.empty() || !reply.valid())) flush();
  collect();
  return failure.ok() ? read : failure;
}

}  // namespace sketchd::cli
