#ifndef SKETCHD_CLI_ITEM_STREAM_H_
#define SKETCHD_CLI_ITEM_STREAM_H_

#include <functional>

#include "cli/item_source.h"
#include "client/handle.h"

namespace sketchd::cli {

using SendItems =
    std::function<void(Items, client::Callback<client::Handle::Reply>)>;
using ReceiveReply = std::function<void(Items, const v1::OperationResult&)>;

// Reads items and has `send` send them in batches of up to `batch_items` or
// about 1 MiB, one under way while the next is read, and sooner when a pipe
// pauses. `receive` gets each batch with its response, in order. `check`, if
// set, can refuse an item while its line is known.
absl::Status StreamItems(const ItemSource& source, size_t batch_items,
                         const Consumer& check, const SendItems& send,
                         const ReceiveReply& receive);

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ITEM_STREAM_H_
