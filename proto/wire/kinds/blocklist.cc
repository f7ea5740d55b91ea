// The API's enums are the core's plus one, which leaves 0 for "unspecified".

#include "proto/wire/blocklist.h"

#include <algorithm>

#include "proto/wire/items.h"
#include "proto/wire/kind.h"

namespace sketchd::wire {

using blocklist::FeedReport;
using blocklist::Scope;

namespace {

void WriteMatch(const blocklist::Match& match, v1::RuleMatch& message) {
  message.set_index(match.index);
  message.mutable_rule()->set_scope(WriteScope(match.scope));
  message.mutable_rule()->set_text(match.rule);
  message.set_source(match.source);
}

}  // namespace

absl::StatusOr<std::optional<Scope>> ReadScope(int scope) {
  if (!v1::Scope_IsValid(scope))
    return InvalidArgument("the scope {} is unknown", scope);
  if (scope == v1::SCOPE_UNSPECIFIED) return std::nullopt;
  return static_cast<Scope>(scope - 1);
}

v1::Scope WriteScope(std::optional<Scope> scope) {
  return static_cast<v1::Scope>(scope ? static_cast<int>(*scope) + 1 : 0);
}

absl::StatusOr<blocklist::Own> ReadOwn(v1::OwnRules set) {
  if (v1::OwnRules_IsValid(set) && set != v1::OWN_RULES_UNSPECIFIED)
    return static_cast<blocklist::Own>(set - 1);
  return InvalidArgument("say which rules: blocked, allowed or protected");
}

absl::StatusOr<Blocklist::Question> ReadUrls(const v1::Items& message) {
  return ReadItems(message, SIZE_MAX);
}

void WriteVerdicts(const blocklist::Verdicts& verdicts,
                   v1::CheckAnswer& message) {
  message.mutable_verdicts()->Reserve(
      static_cast<int>(verdicts.verdicts.size()));
  for (const blocklist::Verdict verdict : verdicts.verdicts) {
    message.mutable_verdicts()->AddAlreadyReserved(static_cast<int>(verdict) +
                                                   1);
  }
  for (const blocklist::Match& match : verdicts.matches)
    WriteMatch(match, *message.add_matches());
  message.set_version(verdicts.version);
}

void WriteCovers(std::span<const blocklist::Cover> covers,
                 v1::CheckAnswer& message) {
  for (const auto& [match, standing] : covers) {
    v1::RuleMatch& written = *message.add_covers();
    WriteMatch(match, written);
    written.set_standing(
        static_cast<v1::Standing>(static_cast<int>(standing) + 1));
  }
}

v1::ListChange WriteChange(const blocklist::Changed& changed) {
  v1::ListChange message;
  message.set_version(changed.version);
  message.set_source(changed.source);
  message.set_added(changed.added);
  message.set_removed(changed.removed);
  return message;
}

void AddReport(const FeedReport& report, v1::LoadResponse& response) {
  response.set_accepted(response.accepted() +
                        report.counts[FeedReport::kAccepted]);
  response.set_duplicate(response.duplicate() +
                         report.counts[FeedReport::kDuplicate]);
  response.set_held_back(response.held_back() +
                         report.counts[FeedReport::kHeldBack]);
  response.set_unsupported(response.unsupported() +
                           report.counts[FeedReport::kUnsupported]);
  response.set_invalid(response.invalid() +
                       report.counts[FeedReport::kInvalid]);
  for (const FeedReport::Note& note : report.notes) {
    v1::LoadNote& message = *response.add_notes();
    message.set_fate(
        static_cast<v1::Fate>(note.fate));  // No note is on kAccepted.
    message.set_line(note.line);
    message.set_text(note.text);
    message.set_reason(note.reason);
  }
  std::sort(response.mutable_notes()->begin(), response.mutable_notes()->end(),
            [](const v1::LoadNote& a, const v1::LoadNote& b) {
              return std::pair(a.line(), a.text()) <
                     std::pair(b.line(), b.text());
            });
}

template <>
std::optional<BlocklistSpec> Kind<Blocklist>::ReadSpec(
    const v1::Spec& message) {
  if (!message.has_blocklist()) return std::nullopt;
  if (!message.blocklist().has_prefix_bits()) return BlocklistSpec();
  return BlocklistSpec{message.blocklist().prefix_bits()};
}

template <>
void Kind<Blocklist>::WriteSpec(const BlocklistSpec& spec, v1::Spec& message) {
  message.mutable_blocklist()->set_prefix_bits(spec.prefix_bits);
}

template <>
absl::StatusOr<blocklist::Change> Kind<Blocklist>::ReadInput(
    const BlocklistSpec& /*spec*/, const Addition& add) {
  return FailedPrecondition(
      "{} is a blocklist; change it with BlocklistService or `sketchctl "
      "blocklist`",
      Quoted(add.name));
}

template <>
bool Kind<Blocklist>::Answers(v1::QueryRequest::QuestionCase question) {
  return question == v1::QueryRequest::kCheck;
}

template <>
absl::StatusOr<Blocklist::Question> Kind<Blocklist>::ReadQuestion(
    const BlocklistSpec& /*spec*/, const v1::QueryRequest& request) {
  return ReadUrls(request.check());
}

template <>
void Kind<Blocklist>::WriteAnswer(const blocklist::Verdicts& answer,
                                  v1::QueryResponse& response) {
  WriteVerdicts(answer, *response.mutable_check());
}

template <>
blocklist::Verdicts Kind<Blocklist>::ReadAnswer(
    const v1::QueryResponse& response) {
  const v1::CheckAnswer& message = response.check();
  blocklist::Verdicts answer{.version = message.version()};
  answer.verdicts.reserve(message.verdicts_size());
  for (const int verdict : message.verdicts())
    answer.verdicts.push_back(static_cast<blocklist::Verdict>(verdict - 1));
  for (const v1::RuleMatch& match : message.matches()) {
    answer.matches.push_back({match.index(),
                              static_cast<Scope>(match.rule().scope() - 1),
                              match.rule().text(), match.source()});
  }
  return answer;
}

}  // namespace sketchd::wire
