#include "core/blocklist/rule_set.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace sketchd::blocklist {
namespace {

constexpr uint64_t kRulesPerShare = 4;

}  // namespace

RuleSet::RuleSet() : RuleSet("", 0) {}

RuleSet::RuleSet(std::string records, uint64_t size) {
  records.shrink_to_fit();
  auto data = std::make_shared<Data>(Data{std::move(records), size});
  data_ = data;
  const uint64_t shares = size / kRulesPerShare + 1;
  data->starts.reserve(shares);
  uint32_t offset = 0;
  for (const Rule rule : *this) {
    data->starts.resize(Reduce(rule.key, shares) + 1, offset);
    offset += Iterator::kHeaderBytes + rule.text.size();
    data->has_patterns |= rule.scope == Scope::kAdblock;
    if (rule.scope == Scope::kRange) data->range_spans.set(rule.key % 256);
    data->has_effects |= rule.effect != Effect::kBlock;
  }
  data->starts.resize(shares, offset);
}

void RuleSet::AppendRecord(const Rule& rule, std::string& records) {
  const auto length = static_cast<uint16_t>(rule.text.size());
  std::array<char, Iterator::kHeaderBytes> header;
  std::memcpy(&header[0], &rule.key, sizeof(rule.key));
  std::memcpy(&header[8], &length, sizeof(length));
  header[10] = static_cast<char>(std::to_underlying(rule.scope) +
                                 16 * std::to_underlying(rule.effect));
  records.append(header.data(), header.size()).append(rule.text);
}

RuleSet RuleSet::Of(std::vector<Rule> rules) {
  std::ranges::sort(rules);
  rules.erase(std::ranges::unique(rules).begin(), rules.end());
  std::string records;
  for (const Rule& rule : rules) AppendRecord(rule, records);
  return {std::move(records), rules.size()};
}

absl::StatusOr<RuleSet> RuleSet::FromRecords(std::string records) {
  uint64_t size = 0;
  std::optional<Rule> last;
  std::string_view rest = records;
  for (; rest.size() >= Iterator::kHeaderBytes; ++size) {
    const Rule rule = *Iterator(rest.data());
    const size_t bytes = Iterator::kHeaderBytes + rule.text.size();
    if (bytes > rest.size() || rule.text.empty() ||
        rule.scope > Scope::kRange || rule.effect > Effect::kImportantExcept ||
        last >= rule)
      break;
    last = rule;
    rest.remove_prefix(bytes);
  }
  if (!rest.empty() || records.size() > kMaxBytes)
    return DataLoss("the rules are impossible");
  return RuleSet(std::move(records), size);
}

RuleSet RuleSet::Combine(const RuleSet& a, const RuleSet& b, bool in_both,
                         bool in_b_alone) {
  if (b.empty()) return a;
  if (a.empty() && in_b_alone) return b;
  const auto for_each_kept = [&](auto use) {
    for (Iterator left = a.begin(), right = b.begin();
         left != a.end() || right != b.end();) {
      const std::strong_ordering order =
          left == a.end()    ? std::strong_ordering::greater
          : right == b.end() ? std::strong_ordering::less
                             : *left <=> *right;
      if (std::is_lt(order) || (std::is_eq(order) ? in_both : in_b_alone))
        use(std::is_lt(order) ? *left : *right);
      if (std::is_lteq(order)) ++left;
      if (std::is_gteq(order)) ++right;
    }
  };
  // Measured first, since a string that grows takes twice its size.
  uint64_t size = 0;
  uint64_t bytes = 0;
  for_each_kept([&](const Rule& rule) {
    ++size;
    bytes += Iterator::kHeaderBytes + rule.text.size();
  });
  std::string records;
  records.reserve(bytes);
  for_each_kept([&](const Rule& rule) { AppendRecord(rule, records); });
  return {std::move(records), size};
}

RuleSet::Range RuleSet::From(Hash key) const {
  Iterator rule(records().data() +
                data_->starts[Reduce(key, data_->starts.size())]);
  while (rule != end() && (*rule).key < key) ++rule;
  return {rule, end()};
}

bool RuleSet::Contains(const Rule& rule) const {
  for (const Rule other : From(rule.key)) {
    if (other >= rule) return other == rule;
  }
  return false;
}

}  // namespace sketchd::blocklist
