#ifndef SKETCHD_CORE_BLOCKLIST_RULE_SET_H_
#define SKETCHD_CORE_BLOCKLIST_RULE_SET_H_

#include <bitset>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "core/blocklist/rule.h"

namespace sketchd::blocklist {

// Rules that never change, in order of key. Copies share them. A rule costs its
// text and 12 bytes, and is stored just as it lies in memory.
class RuleSet {
 public:
  static constexpr uint64_t kMaxBytes = UINT32_MAX;

  // Reads records: u64 key, u16 length, u8 scope plus 16 times the effect,
  // text.
  class Iterator {
   public:
    using value_type = Rule;
    using difference_type = ptrdiff_t;
    static constexpr size_t kHeaderBytes = 11;

    Iterator() : record_(nullptr) {}
    explicit Iterator(const char* record) : record_(record) {}

    Rule operator*() const {
      const auto kind = At<uint8_t>(10);
      return {At<Hash>(0),
              static_cast<Scope>(kind % 16),
              {record_ + kHeaderBytes, At<uint16_t>(8)},
              static_cast<Effect>(kind / 16)};
    }
    Iterator& operator++() {
      record_ += kHeaderBytes + At<uint16_t>(8);
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, ++Iterator(*this)); }
    bool operator==(const Iterator&) const = default;

   private:
    template <class T>
    T At(size_t offset) const {
      T value;
      std::memcpy(&value, record_ + offset, sizeof(T));
      return value;
    }

    const char* record_;
  };
  using Range = std::ranges::subrange<Iterator>;

  RuleSet();
  // In any order, with any repeats.
  static RuleSet Of(std::vector<Rule> rules);
  // DATA_LOSS unless they are whole records, in order.
  static absl::StatusOr<RuleSet> FromRecords(std::string records);
  static void AppendRecord(const Rule& rule, std::string& records);

  // The rules in either, in `a` alone, and in just one of the two.
  friend RuleSet operator|(const RuleSet& a, const RuleSet& b) {
    return Combine(a, b, true, true);
  }
  friend RuleSet operator-(const RuleSet& a, const RuleSet& b) {
    return Combine(a, b, false, false);
  }
  friend RuleSet operator^(const RuleSet& a, const RuleSet& b) {
    return Combine(a, b, false, true);
  }

  Iterator begin() const { return Iterator(records().data()); }
  Iterator end() const { return Iterator(records().data() + records().size()); }
  // From the first rule whose key is at least `key` to the end.
  Range From(Hash key) const;
  bool Contains(const Rule& rule) const;
  // Whether one is a copy of the other. It reads no rules.
  bool IsCopyOf(const RuleSet& other) const { return data_ == other.data_; }
  // For an index: where a rule of this set starts in its records, and back.
  uint32_t OffsetOf(const Rule& rule) const {
    return rule.text.data() - Iterator::kHeaderBytes - records().data();
  }
  Rule At(uint32_t offset) const { return *Iterator(&records()[offset]); }

  uint64_t size() const { return data_->size; }
  bool empty() const { return size() == 0; }
  bool has_patterns() const { return data_->has_patterns; }
  bool has_ranges() const { return data_->range_spans.any(); }
  // Whether some range differs in just that many low bits.
  bool has_range_span(int span) const { return data_->range_spans[span]; }
  // Whether any rule is an exception, or is marked as important.
  bool has_effects() const { return data_->has_effects; }
  uint64_t bytes() const {
    return records().size() + data_->starts.size() * sizeof(uint32_t);
  }
  const std::string& records() const { return data_->records; }

 private:
  struct Data {
    std::string records;
    uint64_t size = 0;
    // Keys are uniform, so equal shares of their range have a few rules each.
    // This has the offset at which each share starts.
    std::vector<uint32_t> starts;
    std::bitset<256> range_spans;
    bool has_patterns = false;
    bool has_effects = false;
  };

  RuleSet(std::string records, uint64_t size);
  // Keeps those in `a` alone, and the others as told.
  static RuleSet Combine(const RuleSet& a, const RuleSet& b, bool in_both,
                         bool in_b_alone);

  std::shared_ptr<const Data> data_;
};

}  // namespace sketchd::blocklist

#endif  // SKETCHD_CORE_BLOCKLIST_RULE_SET_H_
