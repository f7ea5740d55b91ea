#include "server/service/query.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/btree_map.h"
#include "core/base/text.h"
#include "proto/wire/blocklist.h"
#include "proto/wire/distinct.h"
#include "proto/wire/items.h"
#include "proto/wire/json.h"
#include "proto/wire/kind.h"
#include "proto/wire/limits.h"
#include "proto/wire/spec.h"
#include "proto/wire/time.h"
#include "server/service/selection.h"

namespace sketchd {
namespace {

using Selected = std::vector<NamedObject>;

struct Query {
  const Finder& finder;
  Workspace& workspace;
  const v1::QueryRequest& request;
  Selected selected;
  Selected compared;  // The other side of a comparison, or what an overlap
                      // leaves out.
};

// They keep changes out of the query's sketches.
std::vector<Object::View> ViewsOf(const Query& query) {
  if (query.finder.has_turns()) return {};
  std::vector<const Object*> objects;
  for (const Selected* side : {&query.selected, &query.compared}) {
    for (const NamedObject& named : *side)
      objects.push_back(named.object.get());
  }
  std::ranges::sort(objects);
  objects.erase(std::ranges::unique(objects).begin(), objects.end());
  return {std::from_range, std::views::transform(objects, &Object::Read)};
}

absl::Status SelectAll(Finder& finder, Query& query) {
  const v1::QueryRequest& request = query.request;
  const auto select = [&](const auto& names, const std::string& prefix,
                          bool skip_missing) {
    return Select(
        finder, {names, prefix, skip_missing, !request.peek(), request.kind()});
  };
  // Leaving out a set would make an overlap larger, where an empty one makes it
  // 0.
  SKETCHD_ASSIGN_OR_RETURN(
      query.selected, select(request.names(), request.prefix(),
                             request.skip_missing() && !request.has_overlap()));
  if (request.has_similarity()) {
    SKETCHD_ASSIGN_OR_RETURN(
        query.compared,
        select(request.similarity().names(), request.similarity().prefix(),
               request.skip_missing()));
  } else if (!request.overlap().minus().empty()) {
    SKETCHD_ASSIGN_OR_RETURN(
        query.compared,
        select(request.overlap().minus(), "", request.skip_missing()));
  }
  return absl::OkStatus();
}

template <Stored S>
Sketches<S> SlicesOf(std::span<const NamedObject> side, SliceRange range) {
  Sketches<S> sketches;
  for (const NamedObject& named : side)
    named.object->sketch()->AppendTo(sketches, range);
  return sketches;
}

template <Stored S>
uint64_t ItemsAdded(const Sketches<S>& slices) {
  uint64_t added = 0;
  for (const S* slice : slices) AddSaturating(added, slice->stats().items);
  return added;
}

// Items from a clock that is ahead show as in the slice that is filling.
Answer::Covered TimesOf(const WindowSpec& window, SliceRange range,
                        Instant now) {
  return {window.StartOf(range.first),
          window.StartOf(std::min(range.last, window.SliceOf(now)) + 1)};
}

absl::Status WrongQuestion(std::string_view name, const SketchSpec& spec) {
  return FailedPrecondition("{} is of kind {}, which answers only `{}`",
                            Quoted(name), KindName(spec),
                            Joined(wire::QuestionsOf(spec), "` and `"));
}

// Calls `answer(range, response)` for the span asked about, or each of its
// slices.
absl::Status AnswerInWindow(
    const Query& query, const WindowSpec& window, v1::QueryResponse& response,
    const std::function<absl::Status(SliceRange, v1::QueryResponse&)>& answer) {
  SKETCHD_ASSIGN_OR_RETURN(Span span, wire::ReadSpan(query.request.span()));
  span.whole_slices |= query.request.by_slice();
  const Instant now = query.finder.Now();
  const SliceNumber filling = window.SliceOf(now);
  SKETCHD_ASSIGN_OR_RETURN(const SliceRange all, window.Select(span, now));
  const auto date = [&](SliceRange range, v1::QueryResponse& dated) {
    const Answer::Covered times = TimesOf(window, range, now);
    *dated.mutable_start() = wire::WriteInstant(times.start);
    *dated.mutable_end() = wire::WriteInstant(times.end);
  };
  date(all, response);
  if (!query.request.by_slice()) return answer(all, response);

  size_t bytes = 0;
  for (SliceNumber number = all.first; number <= std::min(all.last, filling);
       ++number) {
    v1::QueryResponse& slice = *response.add_slices();
    date({number, number}, slice);
    SKETCHD_RETURN_IF_ERROR(
        answer({number, number == filling ? all.last : number}, slice));
    if ((bytes += slice.ByteSizeLong()) > wire::kMaxMessageBytes) {
      return InvalidArgument(
          "the answers for all slices would pass {}; ask about less, or a "
          "shorter span",
          FormatBytes(wire::kMaxMessageBytes));
    }
  }
  return absl::OkStatus();
}

// Room for a union, the sketch that is joining it and the answer. Questions
// about items go to each sketch as it is.
uint64_t WorkspaceBytes(const Query& query) {
  if (query.request.has_contains() || query.request.has_count()) return 0;
  if (query.selected.size() == 1 &&
      IsQuick(query.request, query.selected[0].object->spec()))
    return 0;
  uint64_t largest = 0;
  for (const Selected* side : {&query.selected, &query.compared}) {
    for (const NamedObject& named : *side)
      largest = std::max(largest, named.object->bytes());
  }
  return 3 * largest;
}

// Has `answer` answer for the sketches, or for the slices that are asked about.
template <Stored S>
absl::Status AnswerWith(const Query& query,
                        const std::optional<WindowSpec>& window,
                        v1::QueryResponse& response, auto answer) {
  const auto count_and_answer = [&](SliceRange range, v1::QueryResponse& into) {
    into.set_items_added(ItemsAdded<S>(SlicesOf<S>(query.selected, range)));
    return answer(range, into);
  };
  // After the locks, so that no query has room while it waits for a write.
  return query.workspace.Run(WorkspaceBytes(query), [&] {
    return window ? AnswerInWindow(query, *window, response, count_and_answer)
                  : answer(SliceRange(), response);
  });
}

template <Tallying S>
absl::Status AnswerTally(const Query& query, const typename S::Spec& spec,
                         const std::optional<WindowSpec>& window,
                         v1::QueryResponse& response) {
  std::vector<std::string_view> views;
  SKETCHD_ASSIGN_OR_RETURN(const wire::ItemsView view,
                           wire::ViewOf(query.request.tally(), views));
  SKETCHD_ASSIGN_OR_RETURN(const auto items,
                           wire::Kind<S>::ReadInput(spec, {.items = view}));
  return AnswerWith<S>(
      query, window, response, [&](SliceRange range, v1::QueryResponse& into) {
        const Tallies all = S::Tally(SlicesOf<S>(query.selected, range), items);
        into.mutable_tally()->mutable_counts()->Add(all.counts.begin(),
                                                    all.counts.end());
        into.mutable_tally()->mutable_in_top()->Add(all.in_top.begin(),
                                                    all.in_top.end());
        return absl::OkStatus();
      });
}

template <Stored S>
absl::Status AnswerAs(const Query& query, const typename S::Spec& spec,
                      const std::optional<WindowSpec>& window,
                      v1::QueryResponse& response) {
  if constexpr (Tallying<S>) {
    if (query.request.has_tally())
      return AnswerTally<S>(query, spec, window, response);
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto question,
                           wire::Kind<S>::ReadQuestion(spec, query.request));

  const auto answer = [&](SliceRange range, v1::QueryResponse& into) {
    const Sketches<S> sketches = SlicesOf<S>(query.selected, range);

    if constexpr (Comparable<S>) {
      if (query.request.has_similarity()) {
        wire::Comparison<S>::WriteAnswer(
            S::Compare(sketches, SlicesOf<S>(query.compared, range)), into);
        return absl::OkStatus();
      }
      if (query.request.has_overlap()) {
        std::vector<Sketches<S>> sets;
        for (const NamedObject& named : query.selected)
          sets.push_back(SlicesOf<S>({&named, 1}, range));
        wire::WriteDistinct(
            S::Overlap(sets, SlicesOf<S>(query.compared, range)),
            *into.mutable_overlap());
        return absl::OkStatus();
      }
    }
    const absl::StatusOr<typename S::Answer> asked = S::Ask(sketches, question);
    if (asked.ok()) wire::Kind<S>::WriteAnswer(*asked, into);
    if (query.request.with_text()) wire::AddTexts(into);
    return asked.status();
  };
  return AnswerWith<S>(query, window, response, answer);
}

// With no sketch to ask, the first kind that knows the question answers it.
absl::Status AnswerForNone(const Query& query, v1::QueryResponse& response) {
  std::optional<absl::Status> status;
  ForEachKind([&]<class S>() {
    if (status || !wire::Kind<S>::Answers(query.request.question_case()))
      return;
    typename S::Spec spec;
    if constexpr (requires { spec.ignore_case; }) {
      spec.ignore_case = wire::HashedIgnoringCase(query.request);
    }
    status = AnswerAs<S>(query, spec, std::nullopt, response);
  });
  return status.value();
}

absl::Status Explain(const Blocklist& list, const v1::Items& asked,
                     v1::CheckAnswer& answer) {
  constexpr size_t kMaxUrls = 100;
  SKETCHD_ASSIGN_OR_RETURN(const auto urls, wire::ReadUrls(asked));
  if (urls.size() > kMaxUrls)
    return InvalidArgument("`explain` takes at most {} URLs", kMaxUrls);
  wire::WriteCovers(list.Explain(urls), answer);
  return absl::OkStatus();
}

absl::Status AnswerForUnion(const Query& query, v1::QueryResponse& response) {
  const v1::QueryRequest& request = query.request;
  SKETCHD_RETURN_IF_ERROR(CheckCombinable(query.selected));
  SKETCHD_RETURN_IF_ERROR(CheckCombinable(query.compared));
  const Selected& either =
      query.selected.empty() ? query.compared : query.selected;
  if (either.empty()) return AnswerForNone(query, response);

  const NamedObject& first = either.front();
  const SketchSpec& spec = first.object->spec();
  SKETCHD_RETURN_IF_ERROR(VisitKind(spec.kind, [&]<class S>(const auto& typed) {
    if (!wire::Kind<S>::Answers(request.question_case()))
      return WrongQuestion(first.name, spec);
    if (!query.compared.empty()) {
      SKETCHD_RETURN_IF_ERROR(CheckCombinable(first, query.compared.front()));
    }
    if (!spec.window && (request.has_span() || request.by_slice()))
      return HasNoWindow(first.name);
    return AnswerAs<S>(query, typed, spec.window, response);
  }));
  if (!response.has_check()) return absl::OkStatus();
  if (!request.peek() && request.names_size() == 1)
    CountChecks(*first.object, response.check());
  if (!request.explain()) return absl::OkStatus();
  return Explain(*first.object->sketch()->As<Blocklist>(), request.check(),
                 *response.mutable_check());
}

absl::StatusOr<std::string_view> GroupOf(std::string_view name, uint32_t part) {
  if (part == 0) return name;
  for (const auto text :
       name | std::views::split(':') | std::views::drop(part - 1))
    return std::string_view(text);
  return InvalidArgument(
      "{} has no part {}; parts have \":\" between them, and count from 1",
      Quoted(name), part);
}

absl::Status AnswerForGroups(const Query& query, v1::QueryResponse& response) {
  if (query.request.each() && query.request.group_by() > 0)
    return InvalidArgument("give `each` or `group_by`, not both");
  absl::btree_map<std::string_view, Selected> groups;
  for (const NamedObject& named : query.selected) {
    SKETCHD_ASSIGN_OR_RETURN(const std::string_view group,
                             GroupOf(named.name, query.request.group_by()));
    groups[group].push_back(named);
  }
  Query part{query.finder, query.workspace, query.request, {}, query.compared};
  size_t bytes = 0;
  for (auto& [group, members] : groups) {
    v1::QueryResponse& answer = *response.add_groups();
    answer.set_group(std::string(group));
    part.selected = std::move(members);
    SKETCHD_RETURN_IF_ERROR(AnswerForUnion(part, answer));
    if ((bytes += answer.ByteSizeLong()) > wire::kMaxMessageBytes) {
      return InvalidArgument(
          "the answers for all groups would pass {}; ask about less, or fewer "
          "sketches",
          FormatBytes(wire::kMaxMessageBytes));
    }
  }
  return absl::OkStatus();
}

void ShareOut(const Membership& all, size_t first, size_t count,
              Answer& answer) {
  answer.flags.assign(all.present.data() + first,
                      all.present.data() + first + count);
  answer.error = all.error;
}

void ShareOut(const Counts& all, size_t first, size_t count, Answer& answer) {
  answer.report.counts.assign(all.estimates.data() + first,
                              all.estimates.data() + first + count);
  answer.max_overcount = all.max_overcount;
  answer.confidence = all.confidence;
  answer.total_weight = all.total_weight;
}

void ShareOut(const Tallies& all, size_t first, size_t count, Answer& answer) {
  answer.report.counts.assign(all.counts.data() + first,
                              all.counts.data() + first + count);
  if (!all.in_top.empty())
    answer.flags.assign(all.in_top.data() + first,
                        all.in_top.data() + first + count);
}

template <Stored S>
absl::Status AskAboutItems(Batch& batch, Run run, const SketchSpec& spec,
                           const AnySketch& sketch, Instant now) {
  const Operation& asked = run[0];
  SKETCHD_RETURN_IF_ERROR(CheckKind(asked.name, spec, asked.kind));
  if (!wire::Kind<S>::Answers(
          asked.verb == Operation::kContains ? v1::QueryRequest::kContains
          : asked.verb == Operation::kCount  ? v1::QueryRequest::kCount
                                             : v1::QueryRequest::kTally))
    return WrongQuestion(asked.name, spec);
  SKETCHD_RETURN_IF_ERROR(asked.malformed);

  const auto& typed = std::get<SpecOf<S>>(spec.kind);
  const Sketches<S> sketches = sketch.LiveAt<S>(now);
  const auto share_out = [&](const auto& all) {
    std::optional<Answer::Covered> covered;
    if (spec.window) {
      covered = TimesOf(*spec.window, spec.window->LiveAt(now), now);
      covered->items_added = ItemsAdded<S>(sketches);
    }
    for (size_t first = 0; const Operation& part : run) {
      Answer& answer = batch.answers[batch.IndexOf(part)];
      ShareOut(all, first, part.items.count, answer);
      answer.covered = covered;
      first += part.items.count;
    }
    return absl::OkStatus();
  };
  if constexpr (Tallying<S>) {
    if (asked.verb == Operation::kTally) {
      SKETCHD_ASSIGN_OR_RETURN(
          const auto items,
          wire::Kind<S>::ReadInput(typed, batch.ItemsOf(run)));
      return share_out(S::Tally(sketches, items));
    }
  }
  if constexpr (std::same_as<typename S::Question, Hashes>) {
    SKETCHD_ASSIGN_OR_RETURN(
        const Hashes hashes,
        wire::ReadHashes(batch.ItemsOf(run).items, typed.ignore_case));
    return share_out(S::Ask(sketches, hashes));
  }
  return absl::OkStatus();
}

void WriteFill(const AnySketch& filter, v1::FilterFill& message) {
  const auto* bloom = filter.As<Window<BloomFilter>>();
  const auto* cuckoo = filter.As<Window<CuckooFilter>>();
  const auto [fill, most] =
      bloom    ? bloom->Tightest()
      : cuckoo ? cuckoo->Tightest()
               : std::pair(filter.fill(), MostItems(filter.spec()));
  message.set_distinct_items(fill.load);
  message.set_capacity(fill.limit);
  message.set_most_items(most);
}

}  // namespace

void AnswerItems(Batch& batch, Run run, const SketchSpec& spec,
                 const AnySketch& sketch, Instant now) {
  const absl::Status status = VisitKind(spec.kind, [&]<class S>(const auto&) {
    return AskAboutItems<S>(batch, run, spec, sketch, now);
  });
  if (status.ok()) return;
  if (run.size() == 1) return void(batch.AnswersTo(run)[0].status = status);
  for (const Operation& part : run)
    AnswerItems(batch, {&part, 1}, spec, sketch, now);
}

absl::Status RunGet(Finder& finder, const v1::GetRequest& request,
                    v1::GetResponse& response) {
  ObjectPtr object;
  std::optional<Object::View> view;
  do {
    view.reset();
    SKETCHD_ASSIGN_OR_RETURN(object,
                             finder.Find(request.name(), /*is_use=*/false));
    if (!finder.has_turns()) view = object->Read();
  } while (!finder.IsUpToDate([&](Finder& other) {
    return other.Find(request.name(), false).value_or(nullptr) == object;
  }));
  const AnySketch& sketch = *object->sketch();
  v1::SketchInfo& info = *response.mutable_sketch();
  info = Summarize({request.name(), object}, sketch, finder.Now());
  Explain(object->spec(), info);
  if (IsFilter(object->spec())) WriteFill(sketch, *info.mutable_fill());
  for (const auto& [name, size] : sketch.dimensions())
    (*response.mutable_dimensions())[std::string(name)] = size;
  return absl::OkStatus();
}

void CountChecks(Object& list, const v1::CheckAnswer& answer) {
  const uint64_t blocked =
      std::ranges::count(answer.verdicts(), v1::VERDICT_BLOCKED);
  list.CountChecks({static_cast<uint64_t>(answer.verdicts_size()), blocked});
}

absl::Status RunQuery(Finder& finder, Workspace& workspace,
                      const v1::QueryRequest& request,
                      v1::QueryResponse& response) {
  if (request.question_case() == v1::QueryRequest::QUESTION_NOT_SET) {
    return InvalidArgument("the query asks no question");
  }
  Query query{finder, workspace, request};
  std::vector<Object::View> views;
  absl::Status found;
  const auto finds_the_same = [&](Finder& other) {
    Query again{other, workspace, request};
    return SelectAll(other, again) == found &&
           (!found.ok() || (again.selected == query.selected &&
                            again.compared == query.compared));
  };
  // An atomic batch may come between finding the sketches and reading them.
  do {
    views.clear();
    found = SelectAll(finder, query);
    if (found.ok()) views = ViewsOf(query);
  } while (!finder.IsUpToDate(finds_the_same));
  SKETCHD_RETURN_IF_ERROR(found);
  return request.each() || request.group_by() > 0
             ? AnswerForGroups(query, response)
             : AnswerForUnion(query, response);
}

bool IsQuick(const v1::QueryRequest& request, const SketchSpec& spec) {
  if (request.by_slice() || request.has_similarity() || request.has_overlap() ||
      request.has_clusters())
    return false;
  return !spec.window || request.has_contains() || request.has_count();
}

}  // namespace sketchd
