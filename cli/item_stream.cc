#include "cli/item_stream.h"

#include <future>
#include <utility>

namespace sketchd::cli {
namespace {

// Items, copied end to end.
class ItemBatch {
 public:
  explicit ItemBatch(size_t most_items) : most_items_(most_items) {}

  void Add(std::string_view item) {
    if (size_ + item.size() > bytes_.size())
      bytes_.resize(2 * (size_ + item.size()));
    size_ += item.copy(bytes_.data() + size_, item.size());
    items_.push_back(item);
  }
  void Clear() {
    items_.clear();
    size_ = 0;
  }
  bool empty() const { return items_.empty(); }
  bool full() const { return items_.size() >= most_items_ || size_ >= 1 << 20; }

  // Points the items at their copies.
  Items Finish() {
    const char* next = bytes_.data();
    for (std::string_view& item : items_)
      item = {std::exchange(next, next + item.size()), item.size()};
    return items_;
  }

 private:
  size_t most_items_;
  std::string bytes_;
  size_t size_ = 0;
  std::vector<std::string_view> items_;
};

}  // namespace

absl::Status StreamItems(const ItemSource& source, size_t batch_items,
                         const Consumer& check, const SendItems& send,
                         const ReceiveReply& receive) {
  using Reply = client::Handle::Reply;
  ItemBatch filling(batch_items);
  ItemBatch sent(batch_items);
  Items sent_items;
  std::future<Reply> reply;
  absl::Status failure;  // Kept apart because no line of the file is at fault.

  const auto collect = [&] {
    if (!reply.valid()) return;
    const Reply response = reply.get();
    failure = response.status();
    if (response.ok()) receive(sent_items, *response);
  };
  const auto flush = [&] {
    collect();
    if (!failure.ok()) return;
    std::swap(sent, filling);
    filling.Clear();
    sent_items = sent.Finish();
    reply = client::AsFuture<Reply>(
        [&](auto done) { send(sent_items, std::move(done)); });
  };

  // So that `tail -f` is heard, and a program that waits for an answer gets it.
  ItemSource paced = source;
  paced.text.on_pause = [&] {
    if (!filling.empty()) flush();
    collect();
    std::fflush(stdout);
    return failure;
  };
  const absl::Status read = ReadItems(paced, [&](std::string_view item) {
    if (check) SKETCHD_RETURN_IF_ERROR(check(item));
    filling.Add(item);
    if (filling.full()) flush();
    return failure.ok() ? failure : absl::CancelledError();
  });
  // Even no items make a call, so that a wrong question is noticed.
  if (read.ok() && (!filling.empty() || sent.empty())) flush();
  collect();
  return failure.ok() ? read : failure;
}

}  // namespace sketchd::cli
