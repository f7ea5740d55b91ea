// The calls that go to every partition: List and Snapshot.

#include <format>
#include <numeric>
#include <ranges>

#include "server/service/selection.h"
#include "server/service/service.h"

namespace sketchd {
namespace {

// Where a sketch stands in the order that the request asks for.
using Place = std::pair<uint64_t, std::string_view>;

Place PlaceOf(const v1::ListRequest& request, std::string_view name,
              uint64_t bytes) {
  return {request.largest() ? ~bytes : 0, name};
}

// A page's token is its last name, after its bytes if the largest come first.
std::string TokenFor(const v1::ListRequest& request,
                     const v1::SketchInfo& last) {
  return request.largest() ? std::format("{} {}", last.bytes(), last.name())
                           : last.name();
}

absl::StatusOr<Place> PlaceOfToken(const v1::ListRequest& request) {
  const std::string_view token = request.page_token();
  if (!request.largest() || token.empty()) return Place(0, token);
  const absl::StatusOr<uint64_t> bytes =
      ParseCount(token.substr(0, token.find(' ')));
  if (!bytes.ok())
    return InvalidArgument("the page_token is not from a list of the largest");
  return PlaceOf(request, token.substr(token.find(' ') + 1), *bytes);
}

// These two find at least the first `size` after the token, in order, and set
// the total if it is asked for.
std::vector<NamedObject> FindByName(const Partition& partition,
                                    const std::vector<std::string>& prefixes,
                                    const v1::ListRequest& request, size_t size,
                                    uint64_t& total) {
  std::vector<NamedObject> found;
  for (const std::string& prefix : prefixes) {
    found.append_range(partition.List(prefix, request.page_token(), size) |
                       std::views::as_rvalue);
    if (request.count()) total += partition.CountUnder(prefix);
  }
  std::ranges::sort(found, {}, &NamedObject::name);
  return found;
}

std::vector<NamedObject> FindAmongAll(const Partition& partition,
                                      const std::vector<std::string>& prefixes,
                                      const v1::ListRequest& request,
                                      size_t size, uint64_t& total) {
  const Place after = *PlaceOfToken(request);
  return partition.FirstBy(
      size,
      [&](const std::string& name,
          const Object& object) -> std::optional<uint64_t> {
        const auto starts = [&](const std::string& prefix) {
          return name.starts_with(prefix);
        };
        if (!name.contains(request.containing()) ||
            std::ranges::none_of(prefixes, starts))
          return std::nullopt;
        total += request.count();
        const Place place = PlaceOf(request, name, object.bytes());
        return place > after ? std::optional(place.first) : std::nullopt;
      });
}

size_t PageSizeOf(const v1::ListRequest& request) {
  return request.page_size() == 0
             ? wire::kMaxPageSize
             : std::min<size_t>(request.page_size(), wire::kMaxPageSize);
}

void ListIn(const Partition& partition,
            const std::vector<std::string>& prefixes,
            const v1::ListRequest& request, bool await_changes,
            v1::ListResponse& response) {
  const size_t size = PageSizeOf(request);
  const auto find = request.largest() || !request.containing().empty()
                        ? FindAmongAll
                        : FindByName;
  uint64_t total = 0;
  const std::vector<NamedObject> found =
      find(partition, prefixes, request, size + 1, total);
  response.set_total(total);
  for (const NamedObject& sketch : found | std::views::take(size)) {
    if (sketch.object->busy() ||
        (await_changes && sketch.object->has_changes_waiting()))
      sketch.object->WhileUnchanged([](const AnySketch&, Position) {});
    *response.add_sketches() =
        Summarize(sketch, *sketch.object->Read(), partition.Now());
  }
  if (found.size() > size)
    response.set_next_page_token(
        TokenFor(request, *response.sketches().rbegin()));
}

v1::ListResponse JoinPages(const v1::ListRequest& request,
                           std::vector<v1::ListResponse> pages) {
  if (pages.size() == 1) return std::move(pages[0]);
  v1::ListResponse joined;
  std::vector<v1::SketchInfo*> all;
  bool has_more = false;
  for (v1::ListResponse& page : pages) {
    for (v1::SketchInfo& info : *page.mutable_sketches()) all.push_back(&info);
    joined.set_total(joined.total() + page.total());
    has_more |= !page.next_page_token().empty();
  }
  std::ranges::sort(all, {}, [&](const v1::SketchInfo* info) {
    return PlaceOf(request, info->name(), info->bytes());
  });
  const size_t size = std::min(all.size(), PageSizeOf(request));
  if (has_more || size < all.size())
    joined.set_next_page_token(TokenFor(request, *all[size - 1]));
  for (v1::SketchInfo* info : std::span(all).first(size))
    *joined.add_sketches() = std::move(*info);
  return joined;
}

// A response from each partition that the request names, by `here(holder,
// response)` or from a peer.
template <class Response, class Request>
absl::StatusOr<std::vector<Response>> AskEach(Router& router,
                                              const Caller& caller,
                                              Request request, auto here) {
  std::set<uint32_t> partitions(request.partitions().begin(),
                                request.partitions().end());
  // Only a call for certain partitions can be one that must not be passed on
  // again.
  const bool may_forward = partitions.empty() || !caller.is_forwarded();
  for (uint32_t each = 0;
       request.partitions().empty() && each < router.partitions(); ++each)
    partitions.insert(each);
  std::vector<Response> responses;
  for (const uint32_t partition : partitions) {
    if (partition >= router.partitions())
      return InvalidArgument("there is no partition {}", partition);
    Response& response = responses.emplace_back();
    if (const Router::Holder holder = router.HolderOf(partition)) {
      SKETCHD_RETURN_IF_ERROR(here(holder, response));
      continue;
    }
    if (!may_forward) return Router::NotHeld(partition);
    request.clear_partitions();
    request.add_partitions(partition);
    SKETCHD_RETURN_IF_ERROR(WaitFor([&](Done done) {
      router.peers()->Call({partition, caller}, request, response,
                           std::move(done));
    }));
  }
  return responses;
}

}  // namespace

absl::StatusOr<v1::ListResponse> Service::List(const Caller& caller,
                                               const v1::ListRequest& request) {
  SKETCHD_RETURN_IF_ERROR(PlaceOfToken(request).status());
  SKETCHD_ASSIGN_OR_RETURN(const auto grants, access_.GrantsOf(caller));
  const std::vector<std::string> prefixes =
      grants->ReadableUnder(request.prefix());
  const auto here = [&](const Router::Holder& holder, v1::ListResponse& page) {
    const bool must_wait = router_.peers() && !request.allow_stale();
    if (must_wait)
      SKETCHD_RETURN_IF_ERROR(WaitFor(holder->CatchUp(caller.arrived())));
    ListIn(holder->partition(), prefixes, request, must_wait, page);
    return absl::OkStatus();
  };
  SKETCHD_ASSIGN_OR_RETURN(
      auto pages, AskEach<v1::ListResponse>(router_, caller, request, here));
  return JoinPages(request, std::move(pages));
}

Task Service::Serve(const Caller& caller, const v1::ListRequest& request,
                    v1::ListResponse& response) {
  co_await OnWorker(PoolFor(caller));
  absl::StatusOr<v1::ListResponse> listed = List(caller, request);
  if (listed.ok()) response = std::move(*listed);
  co_return listed.status();
}

Task Service::Serve(const Caller& caller, const v1::SnapshotRequest& request,
                    v1::SnapshotResponse& response) {
  co_await OnWorker(PoolFor(caller));
  const auto here = [&](const Router::Holder& holder,
                        v1::SnapshotResponse& saved) {
    // A full log refuses this too, and the snapshot is what would free it.
    const absl::Status current = WaitFor(holder->CatchUp(caller.arrived()));
    if (!current.ok() &&
        !absl::IsResourceExhausted(holder->partition().progress().log_failure))
      return current;
    SKETCHD_RETURN_IF_ERROR(holder->partition().Snapshot());
    saved.set_position(holder->partition().progress().snapshot);
    return absl::OkStatus();
  };
  const auto all =
      AskEach<v1::SnapshotResponse>(router_, caller, request, here);
  if (all.ok())
    response = std::ranges::max(*all, {}, &v1::SnapshotResponse::position);
  co_return all.status();
}

}  // namespace sketchd
