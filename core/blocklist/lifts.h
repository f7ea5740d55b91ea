// For those who hand a list's rules on, to something that knows nothing of
// allow rules and exceptions.

#ifndef SKETCHD_CORE_BLOCKLIST_LIFTS_H_
#define SKETCHD_CORE_BLOCKLIST_LIFTS_H_

#include "core/blocklist/blocklist.h"

namespace sketchd::blocklist {

// Whether `wide` covers every URL that `rule` does. `url` is the first of
// those. Where one is a pattern, it may say no though the answer is yes.
bool CoversWhole(const Rule& wide, const Rule& rule, const Url& url);

// Finds the rules of a source that can never block, because an allow rule or
// one of that source's exceptions covers all that they do. The operator's own
// block rules are never lifted so, since the narrowest wins.
class Lifts {
 public:
  // Both must outlive it.
  Lifts(const Blocklist& list, const RuleSet& source)
      : allowed_(list.own(Own::kAllowed)), source_(source) {}

  bool CoverWhole(const Rule& rule);

 private:
  const RuleSet& allowed_;
  const RuleSet& source_;
  Url url_;
  Hashes keys_;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_LIFTS_H_
