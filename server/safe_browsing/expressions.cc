#include "server/safe_browsing/expressions.h"

#include <algorithm>
#include <format>
#include <string>

#include "absl/strings/str_replace.h"
#include "core/blocklist/feed_builder.h"

namespace sketchd::safe_browsing {
namespace {

using blocklist::Scope;
using Visit = absl::FunctionRef<void(std::string_view)>;

constexpr int kMaxDirectories = 3;
constexpr int kMaxLabels = 5;

// Takes a host and a path in our canonical form.
void Respell(std::string_view text, Visit visit) {
  std::string unescaped;
  if (text.contains('%')) {
    // Browsers leave these two as they are. Our queries do too.
    text = unescaped = absl::StrReplaceAll({text.data(), text.size()},
                                           {{"%3F", "?"}, {"%5C", "\\"}});
  }
  visit(text);
  // The protocol has brackets around IPv6, and Firefox leaves them out.
  if (const size_t end = text.starts_with('[') ? text.find(']') : text.npos;
      end != text.npos)
    visit(std::format("{}{}", text.substr(1, end - 1), text.substr(end + 1)));
}

// Whether browsers take it for everything under it.
bool IsTriedDirectory(std::string_view text) {
  return text.ends_with('/') && !text.contains('?') &&
         std::ranges::count(text, '/') <= 1 + kMaxDirectories;
}

Fate ExpressHost(const blocklist::Rule& rule, HostRules host_rules,
                 Visit visit) {
  const bool is_address =
      rule.text.starts_with('[') || blocklist::EndsInNumber(rule.text);
  const auto labels = std::ranges::count(rule.text, '.') + 1;
  if (!is_address && rule.scope == Scope::kHost &&
      (host_rules == HostRules::kLeftOut ||
       blocklist::IsPublicSuffix(rule.text)))
    return kTooWide;
  if (!is_address && labels == 1) return kInexpressible;
  Respell(std::string(rule.text) + '/', visit);
  return rule.scope == Scope::kDomain && labels > kMaxLabels ? kInPart
                                                             : kPublished;
}

}  // namespace

Fate Express(const blocklist::Rule& rule, HostRules host_rules, Visit visit) {
  switch (rule.scope) {
    case Scope::kUrl:
      if (IsTriedDirectory(rule.text)) return kTooWide;
      Respell(rule.text, visit);
      return kPublished;
    case Scope::kDirectory:
      Respell(rule.text, visit);
      Respell(rule.text.substr(0, rule.text.size() - 1), visit);
      return IsTriedDirectory(rule.text) ? kPublished : kInPart;
    case Scope::kHost:
    case Scope::kDomain:
      return ExpressHost(rule, host_rules, visit);
    case Scope::kAdblock:
    case Scope::kRange:
      break;
  }
  return kInexpressible;
}

}  // namespace sketchd::safe_browsing
