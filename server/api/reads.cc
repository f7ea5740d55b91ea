// The calls that change nothing, and so need no log.

#include <algorithm>
#include <utility>

#include "proto/wire/limits.h"
#include "server/api/api.h"
#include "server/api/query.h"
#include "server/api/selection.h"

namespace sketchd {
namespace {

std::vector<NamedObject> PageUnder(const Partition& partition,
                                   const std::vector<std::string>& prefixes,
                                   size_t size, const std::string& token,
                                   std::string& next_token) {
  std::vector<NamedObject> page;
  for (const std::string& prefix : prefixes) {
    std::ranges::move(partition.List(prefix, token, size + 1),
                      std::back_inserter(page));
  }
  std::ranges::sort(page, {}, &NamedObject::name);
  if (page.size() > size) {
    page.resize(size);
    next_token = page.back().name;
  }
  return page;
}

std::vector<NamedObject> LargestUnder(const Partition& partition,
                                      const std::vector<std::string>& prefixes,
                                      size_t size) {
  return partition.Largest(size, [&](std::string_view name) {
    return std::ranges::any_of(prefixes, [&](const std::string& prefix) {
      return name.starts_with(prefix);
    });
  });
}

}  // namespace

void Api::RunOnWorker(Work work, Done done) {
  workers_.Post([work = std::move(work), done = std::move(done)]() mutable {
    done(work());
  });
}

void Api::RunReading(const ObjectPtr& object, Work work, Done done) {
  if (!object || !object->busy()) return done(work());
  object->WhenNotBusy(
      [this, work = std::move(work), done = std::move(done)]() mutable {
        RunOnWorker(std::move(work), std::move(done));
      });
}

void Api::Call(const v1::QueryRequest& request, v1::QueryResponse& response,
               Done done) {
  const auto query = [&] {
    SKETCHD_RETURN_IF_ERROR(RunQuery(partition_, request, response));
    if (response.has_check() && !request.peek() && request.names_size() == 1)
      checks_.Add(request.names(0), response.check());
    return absl::OkStatus();
  };
  if (request.names_size() != 1 || !request.prefix().empty())
    return RunOnWorker(query, std::move(done));
  const ObjectPtr object = partition_.Find(request.names(0));
  if (!object || IsQuick(request, object->spec()))
    return RunReading(object, query, std::move(done));
  if (!request.has_clusters()) return RunOnWorker(query, std::move(done));
  // A write that waited for the lock would shut out other readers as long.
  RunOnWorker(
      [object, query] {
        absl::Status status;
        object->WhileUnchanged(
            [&](const AnySketch&, Position) { status = query(); });
        return status;
      },
      std::move(done));
}

void Api::Call(const v1::GetRequest& request, v1::GetResponse& response,
               Done done) {
  const auto get = [&] {
    SKETCHD_ASSIGN_OR_RETURN(const ObjectPtr object,
                             Lookup(partition_, request.name()));
    *response.mutable_sketch() =
        Summarize({request.name(), object}, partition_.Now());
    response.mutable_sketch()->set_guarantee(Guarantee(object->spec()));
    if (IsFilter(object->spec()))
      response.mutable_sketch()->mutable_fill()->set_most_items(
          MostItems(object->spec()));
    return absl::OkStatus();
  };
  RunReading(partition_.Find(request.name()), get, std::move(done));
}

void Api::Call(const Caller& caller, const v1::ListRequest& request,
               v1::ListResponse& response, Done done) {
  Count(caller, request, done);
  const auto list = [&, caller] {
    SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
    const size_t size =
        request.page_size() == 0
            ? wire::kMaxPageSize
            : std::min<size_t>(request.page_size(), wire::kMaxPageSize);
    const std::vector<std::string> prefixes =
        grants->ReadableUnder(request.prefix());
    const std::vector<NamedObject> page =
        request.largest()
            ? LargestUnder(partition_, prefixes, size)
            : PageUnder(partition_, prefixes, size, request.page_token(),
                        *response.mutable_next_page_token());
    if (request.count()) {
      for (const std::string& prefix : prefixes)
        response.set_total(response.total() + partition_.CountUnder(prefix));
    }
    for (const NamedObject& sketch : page) {
      *response.add_sketches() = Summarize(sketch, partition_.Now());
    }
    return absl::OkStatus();
  };
  RunOnWorker(list, std::move(done));
}

}  // namespace sketchd
