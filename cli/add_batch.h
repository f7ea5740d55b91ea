#ifndef SKETCHD_CLI_ADD_BATCH_H_
#define SKETCHD_CLI_ADD_BATCH_H_

#include <vector>

#include "client/handle.h"

namespace sketchd::cli {

// What goes with the items of one batch. Each list has an entry for each item,
// or is empty.
struct AddBatch {
  // With times, it makes a call for each slice of the window, and counts the
  // items that have left it as `late`.
  void Send(const client::Handle& sketch, Items items,
            client::Callback<client::Handle::Reply> done) const;

  std::vector<double> numbers;  // In place of the items.
  std::vector<uint64_t> weights;
  std::vector<Instant> times;
};

}  // namespace sketchd::cli

#endif  // SKETCHD_CLI_ADD_BATCH_H_
