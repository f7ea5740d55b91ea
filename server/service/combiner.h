#ifndef SKETCHD_SERVER_SERVICE_COMBINER_H_
#define SKETCHD_SERVER_SERVICE_COMBINER_H_

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

#include "server/service/access.h"
#include "server/service/batch.h"
#include "server/service/task.h"

namespace sketchd {

// Makes one batch of the small edits that many connections send to one sketch.
// While one such batch is under way, the next gathers. They would have shared a
// sync anyway, and this way they share the rest of a group's cost too. Edits to
// other sketches stay apart, so a slow sketch holds up no other. Thread-safe.
class Combiner {
 public:
  // Fills in a batch's answers.
  using Serve = std::function<Task(const Caller&, Batch&)>;

  explicit Combiner(Serve serve) : serve_(std::move(serve)) {}

  // Whether the batch is only a few plain edits of one sketch.
  static bool Takes(const Batch& batch);

  // The arguments must live until `done` is called.
  void Join(const Caller& caller, Batch& batch, Done done);

 private:
  struct Member {
    const Caller* caller;
    Batch* batch;
    Done done;
  };
  using Members = std::vector<Member>;
  // Those who wait, by the sketch and by all that decides their rights.
  using Queues = std::map<std::tuple<std::string, Caller::Digest, bool>,
                          std::deque<Member>, std::less<>>;

  Task ServeUntilNoneWait(Queues::iterator queue);
  // Erases the queue if it is empty.
  Members TakeSome(Queues::iterator queue);
  Task ServeTogether(const Members& members, Batch& all);

  const Serve serve_;
  std::mutex mutex_;
  Queues queues_;
};

}  // namespace sketchd

#endif  // SKETCHD_SERVER_SERVICE_COMBINER_H_
