// Rules in the terms of Safe Browsing.
//
// A browser turns a URL into expressions, each a host and a path, and looks up
// their hashes. The hosts are the URL's own and the domains of two to five
// labels above it. The paths are the URL's own with and without its query, "/",
// and its directories to a depth of three.

#ifndef SKETCHD_SERVER_SAFE_BROWSING_EXPRESSIONS_H_
#define SKETCHD_SERVER_SAFE_BROWSING_EXPRESSIONS_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/blocklist/rule.h"

namespace sketchd::safe_browsing {

// What becomes of a blocking rule. Publication, in blocklist_service.proto,
// describes each.
enum Fate { kPublished, kInPart, kTooWide, kInexpressible, kAllowed, kFates };

enum class HostRules { kLeftOut, kAsDomains };

// Calls `visit` with each expression that stands for the rule. There are some
// if its fate is one of the first two.
Fate Express(const blocklist::Rule& rule, HostRules host_rules,
             absl::FunctionRef<void(std::string_view)> visit);

}  // namespace sketchd::safe_browsing

#endif  // SKETCHD_SERVER_SAFE_BROWSING_EXPRESSIONS_H_
