// The calls that change nothing, and so need no log.

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "proto/wire/items.h"
#include "proto/wire/kind.h"
#include "proto/wire/limits.h"
#include "server/api/api.h"
#include "server/api/selection.h"

namespace sketchd {
namespace {

template <Stored S>
absl::Status WrongQuestion(const std::string& name) {
  std::vector<std::string> questions;
  const auto& choice = *v1::QueryRequest::descriptor()->oneof_decl(0);
  for (int i = 0; i < choice.field_count(); ++i) {
    const auto& field = *choice.field(i);
    if (wire::Kind<S>::Answers(
            static_cast<v1::QueryRequest::QuestionCase>(field.number()))) {
      questions.push_back(field.name());
    }
  }
  return FailedPrecondition("{:?} is of kind {}, which answers only `{}`", name,
                            S::kName, fmt::join(questions, "` and `"));
}

template <Stored S>
absl::Status Answer(const typename S::Spec& spec,
                    std::vector<NamedObject>& selected,
                    const v1::QueryRequest& request,
                    v1::QueryResponse& response) {
  if (!wire::Kind<S>::Answers(request.question_case())) {
    return WrongQuestion<S>(selected.front().name);
  }
  SKETCHD_ASSIGN_OR_RETURN(const auto question,
                           wire::Kind<S>::ReadQuestion(spec, request));

  std::ranges::sort(selected, {}, &NamedObject::object);
  std::vector<Object::View> views;
  std::vector<const S*> sketches;
  for (const NamedObject& named : selected) {
    sketches.push_back(&views.emplace_back(named.object->Read())->As<S>());
  }
  const typename S::Answer answer = S::Ask(sketches, question);
  views.clear();

  wire::Kind<S>::WriteAnswer(answer, response);
  return absl::OkStatus();
}

// With no sketch to ask, the first kind that knows the question answers it.
AnySpec SpecToAsk(const std::vector<NamedObject>& selected,
                  const v1::QueryRequest& request) {
  if (!selected.empty()) return selected.front().object->spec();
  std::optional<AnySpec> spec;
  ForEachKind([&]<class S>() {
    if (!spec && wire::Kind<S>::Answers(request.question_case())) {
      typename S::Spec typed;
      if constexpr (requires { typed.ignore_case; }) {
        typed.ignore_case = wire::HashedIgnoringCase(request);
      }
      spec = typed;
    }
  });
  return spec.value();
}

absl::Status Query(const Directory& directory, const v1::QueryRequest& request,
                   v1::QueryResponse& response) {
  if (request.question_case() == v1::QueryRequest::QUESTION_NOT_SET) {
    return InvalidArgument("the query asks no question");
  }
  SKETCHD_ASSIGN_OR_RETURN(auto selected,
                           Select(directory, request.names(), request.prefix(),
                                  request.skip_missing()));
  return VisitKind(SpecToAsk(selected, request),
                   [&]<class S>(const auto& spec) {
                     return Answer<S>(spec, selected, request, response);
                   });
}

}  // namespace

void Api::RunOnWorker(Work work, Done done) {
  workers_.Post([work = std::move(work), done = std::move(done)]() mutable {
    done(work());
  });
}

void Api::RunReading(std::string_view name, Work work, Done done) {
  const ObjectPtr object = partition_.directory().Find(name);
  if (!object || !object->busy()) return done(work());
  object->WhenNotBusy(
      [this, work = std::move(work), done = std::move(done)]() mutable {
        RunOnWorker(std::move(work), std::move(done));
      });
}

void Api::Call(const v1::QueryRequest& request, v1::QueryResponse& response,
               Done done) {
  const auto query = [&] {
    return Query(partition_.directory(), request, response);
  };
  if (request.names_size() == 1 && request.prefix().empty()) {
    RunReading(request.names(0), query, std::move(done));
  } else {
    RunOnWorker(query, std::move(done));
  }
}

void Api::Call(const v1::GetRequest& request, v1::GetResponse& response,
               Done done) {
  const Directory& directory = partition_.directory();
  const auto get = [&] {
    SKETCHD_ASSIGN_OR_RETURN(const ObjectPtr object,
                             Lookup(directory, request.name()));
    const Stats stats = object->Read()->stats();
    *response.mutable_sketch() =
        Describe(request.name(), object->spec(), stats);
    return absl::OkStatus();
  };
  RunReading(request.name(), get, std::move(done));
}

void Api::Call(const v1::ListRequest& request, v1::ListResponse& response,
               Done done) {
  const auto list = [&] {
    const size_t size =
        request.page_size() == 0
            ? wire::kMaxPageSize
            : std::min<size_t>(request.page_size(), wire::kMaxPageSize);
    std::vector<NamedObject> page = partition_.directory().List(
        request.prefix(), request.page_token(), size + 1);
    if (page.size() > size) {
      page.pop_back();
      response.set_next_page_token(page.back().name);
    }
    for (const auto& [name, object] : page) {
      *response.add_sketches() =
          Summarize(name, object->spec(), object->Read()->stats());
    }
    return absl::OkStatus();
  };
  RunOnWorker(list, std::move(done));
}

void Api::Call(const v1::GetStatusRequest& /*request*/,
               v1::GetStatusResponse& response, Done done) {
  const Partition::Progress progress = partition_.progress();
  response.set_sketches(partition_.directory().size());
  response.set_memory_bytes(allowances_.budget().used());
  response.set_max_memory_bytes(allowances_.budget().limit());
  response.set_log_position(progress.applied);
  response.set_snapshot_position(progress.snapshot);
  response.set_log_bytes(progress.log_bytes);
  response.set_write_failure(MessageOf(progress.log_failure));
  done(absl::OkStatus());
}

}  // namespace sketchd
