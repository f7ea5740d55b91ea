#include "server/redis/request.h"

#include <charconv>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "core/base/text.h"
#include "proto/wire/names.h"
#include "server/service/batch_reads.h"

namespace sketchd::redis {
namespace {

template <class Number>
[[gnu::always_inline]] inline std::optional<Number> ToNumber(
    std::string_view word) {
  Number number{};
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data(), end, number) != std::from_chars_result{end})
    return std::nullopt;
  return number;
}

std::string_view KindOf(const v1::SketchInfo& info) {
  const auto* field =
      v1::Spec::descriptor()->FindFieldByNumber(info.spec().kind_case());
  return field ? std::string_view(field->name()) : "unknown";
}

}  // namespace

std::optional<int64_t> ToInteger(std::string_view word) {
  const bool has_needless_zero =
      (word.size() > 1 && word[0] == '0') || word.starts_with("-0");
  return has_needless_zero ? std::nullopt : ToNumber<int64_t>(word);
}

std::optional<int64_t> ToInteger(std::string_view word, int64_t least,
                                 int64_t most) {
  const std::optional<int64_t> number = ToInteger(word);
  return number && *number >= least && *number <= most ? number : std::nullopt;
}

std::optional<double> ToReal(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const std::optional<double> number = ToNumber<double>(word);
  return number && !std::isnan(*number) ? number : std::nullopt;
}

bool IsKeyword(std::string_view word, std::string_view keyword) {
  return absl::EqualsIgnoreCase({word.data(), word.size()},
                                {keyword.data(), keyword.size()});
}

std::string Lowered(std::string_view word) {
  return absl::AsciiStrToLower({word.data(), word.size()});
}

absl::Status CheckDatabase(std::string_view word) {
  if (word == "0") return absl::OkStatus();
  return RedisError(
      "ERR DB index is out of range: sketchd has only database 0, so give the "
      "keys a prefix");
}

void Pending::Write(Answers all, Replies& out) {
  if (!error.ok()) return out.Error(ErrorLine(error, *family));
  const Answers answers = count == 0 ? Answers() : all.subspan(first, count);
  for (const Answer& answer : answers) {
    if (!answer.status.ok() && !(is_excused && is_excused(answer.status)))
      return out.Error(ErrorLine(answer.status, *family));
  }
  reply(answers, out);
}

Operation& Request::Add(Arguments items) {
  Operation& add = NewPlain(v1::Operation::kAdd, Operation::kAdd, items);
  add.options.any_spec = true;
  return add;
}

Operation& Request::Remove(Arguments items) {
  return NewPlain(v1::Operation::kRemove, Operation::kRemove, items);
}

void Request::Ask(Operation::Verb question, Arguments items) {
  NewPlain(v1::Operation::kQuery, question, items);
}

v1::QueryRequest Request::NewQuery() const {
  v1::QueryRequest query;
  query.add_names(std::string(key()));
  query.set_kind(std::string(family().kind));
  return query;
}

v1::MergeRequest Request::NewMerge() const {
  v1::MergeRequest merge;
  merge.set_destination(std::string(key()));
  merge.set_kind(std::string(family().kind));
  return merge;
}

absl::Status Request::Create(const v1::Spec& spec) {
  v1::Operation message;
  message.mutable_create()->set_name(std::string(key()));
  *message.mutable_create()->mutable_spec() = spec;
  Send(std::move(message));
  return Then([exists = family().exists](Answers answers, Replies& out) {
    answers[0].message->create().created() ? out.Ok() : out.Error(exists);
  });
}

void Request::AddItem(std::string_view item, uint64_t weight) {
  Operation& add = batch_.operations.back();
  batch_.items.push_back(item);
  batch_.weights.push_back(weight);
  add.weights.count = ++add.items.count;
  if (add.items.count > wire::kMaxItems)
    pending_.error.Update(wire::CheckCount(add.items.count));
}

void Request::AddValue(double value) {
  Operation& add = batch_.operations.back();
  add.form = wire::ItemsView::kNone;
  add.items = {};
  batch_.values.push_back(value);
  ++add.values.count;
}

std::string_view Request::Keep(const v1::Spec& spec) {
  return batch_.kept.emplace_front(spec.SerializeAsString());
}

void Request::Send(v1::Operation message) {
  if (batch_.operations.size() - pending_.first >= wire::kMaxOperations)
    return pending_.error.Update(
        InvalidArgument("a command may have at most {} keys",
                        FormatCount(wire::kMaxOperations)));
  Operation& operation = batch_.operations.emplace_back();
  operation.TakeMessage(std::make_unique<v1::Operation>(std::move(message)));
  pending_.error.Update(wire::CheckName(operation.name));
  for (const std::string& other : SelectionOf(operation).names)
    pending_.error.Update(wire::CheckName(other));
}

void Request::Send(v1::QueryRequest query) {
  v1::Operation message;
  *message.mutable_query() = std::move(query);
  Send(std::move(message));
}

void Request::Send(v1::MergeRequest merge) {
  v1::Operation message;
  *message.mutable_merge() = std::move(merge);
  Send(std::move(message));
}

void Request::Get(std::string_view sketch) {
  v1::Operation message;
  message.mutable_get()->set_name(std::string(sketch));
  Send(std::move(message));
}

absl::Status Request::Then(Pending::Replier reply, Pending::Excuse is_excused) {
  pending_.reply = std::move(reply);
  pending_.is_excused = is_excused;
  return absl::OkStatus();
}

absl::Status Request::ThenOk() {
  return Then([](Answers /*answers*/, Replies& out) { out.Ok(); });
}

absl::Status Request::Describe(
    std::move_only_function<void(const v1::GetResponse&, Answers, Replies&)>
        reply) {
  Get(key());
  return Then([&family = family(), reply = std::move(reply)](
                  Answers answers, Replies& out) mutable {
    const v1::GetResponse& got = answers.back().message->get();
    const absl::Status status = CheckFamily(family, got.sketch());
    status.ok() ? reply(got, answers, out) : out.Error(MessageOf(status));
  });
}

Operation& Request::NewPlain(v1::Operation::RequestCase method,
                             Operation::Verb verb, Arguments items) {
  // The service checks the rest. Such a name could not be sent to another
  // server, and would fail the whole batch there.
  if (!IsUtf8(key())) pending_.error.Update(wire::CheckName(key()));
  if (items.size() > wire::kMaxItems)
    pending_.error.Update(wire::CheckCount(items.size()));
  Operation& operation = batch_.operations.emplace_back();
  operation.method = method;
  operation.verb = verb;
  operation.form = wire::ItemsView::kItems;
  operation.name = key();
  operation.kind = family().kind;
  operation.items = {static_cast<uint32_t>(batch_.items.size()),
                     static_cast<uint32_t>(items.size())};
  operation.values.first = batch_.values.size();
  operation.weights.first = batch_.weights.size();
  for (const std::string_view item : items) batch_.items.push_back(item);
  return operation;
}

absl::Status CheckFamily(const Family& family, const v1::SketchInfo& info) {
  return KindOf(info) == family.kind ? absl::OkStatus() : WrongType();
}

std::string_view TypeOf(const v1::SketchInfo& info) {
  switch (info.spec().kind_case()) {
    case v1::Spec::kBloom:
      return "MBbloom--";
    case v1::Spec::kCuckoo:
      return "MBbloomCF";
    case v1::Spec::kCountmin:
      return "CMSk-TYPE";
    case v1::Spec::kTopk:
      return "TopK-TYPE";
    case v1::Spec::kTdigest:
      return "TDIS-TYPE";
    case v1::Spec::kHll:
      return "string";
    default:
      return KindOf(info);
  }
}

int64_t DimensionOf(const v1::GetResponse& got, const std::string& name) {
  const auto found = got.dimensions().find(name);
  return found == got.dimensions().end() ? -1
                                         : static_cast<int64_t>(found->second);
}

void WriteFields(Fields fields, Replies& out) {
  for (const auto& [field, value] : fields) {
    out.Status(field);
    out.Integer(value);
  }
}

}  // namespace sketchd::redis
