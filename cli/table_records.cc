#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "cli/csv_column.h"
#include "cli/records.h"

namespace sketchd::cli {
namespace {

bool StartsWithTotal(const Cells& row) {
  const std::string& first =
      *std::ranges::find_if_not(row, &std::string::empty);
  absl::string_view label = first;
  if (first.ends_with(':')) label.remove_suffix(1);
  return std::ranges::any_of(
      std::array{"total", "totals", "grand total", "sum"},
      [&](const char* word) { return absl::EqualsIgnoreCase(label, word); });
}

class Table final : public Records {
 public:
  Table(std::vector<Pick> picks, std::optional<TotalRow> total_row)
      : picks_(std::move(picks)),
        total_row_(total_row),
        table_(picks_.back().name) {}

  absl::Status Feed(std::string_view line) override {
    SKETCHD_RETURN_IF_ERROR(table_.Feed(
        line,
        [this](std::string_view /*cell*/) { return Take(table_.row()); }));
    while (table_.width() > 0 && columns_.size() < picks_.size()) {
      SKETCHD_ASSIGN_OR_RETURN(const size_t column,
                               table_.Find(picks_[columns_.size()].name));
      columns_.push_back(column);
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    SKETCHD_RETURN_IF_ERROR(table_.Finish());
    if (held_.empty() || total_row_ == TotalRow::kSkip) return absl::OkStatus();
    if (total_row_ == TotalRow::kKeep || Trim(held_[columns_.back()]).empty())
      return PassOn(held_);
    return InvalidArgument(
        "the last row looks like the total of the others; say --total-row skip "
        "or --total-row keep");
  }

 private:
  absl::Status Take(const Cells& row) {
    if (!held_.empty())
      SKETCHD_RETURN_IF_ERROR(
          Annotate(PassOn(std::exchange(held_, {})), "the row before"));
    if (!StartsWithTotal(row)) return PassOn(row);
    held_ = row;
    return absl::OkStatus();
  }

  absl::Status PassOn(const Cells& row) const {
    if (Trim(row[columns_.back()]).empty()) return absl::OkStatus();
    for (size_t i = 0; i < picks_.size(); ++i) {
      const std::string_view cell =
          columns_[i] < row.size() ? Trim(row[columns_[i]]) : "";
      if (cell.empty())
        return InvalidArgument("the row has nothing under {:?}",
                               picks_[i].name);
      SKETCHD_RETURN_IF_ERROR(picks_[i].consume(cell));
    }
    return absl::OkStatus();
  }

  const std::vector<Pick> picks_;
  const std::optional<TotalRow> total_row_;
  CsvColumn table_;
  std::vector<size_t> columns_;  // Of each pick.
  Cells held_;                   // A total, if it turns out to be the last row.
};

}  // namespace

std::unique_ptr<Records> TableRecords(std::vector<Pick> picks,
                                      std::optional<TotalRow> total_row) {
  return std::make_unique<Table>(std::move(picks), total_row);
}

}  // namespace sketchd::cli
