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
  return std::ranges::any_of(
      std::array{"total", "totals", "grand total", "sum"},
      [&](absl::string_view word) {
        return absl::StartsWithIgnoreCase(first, word) &&
               (first.size() == word.size() || first[word.size()] == ' ' ||
                first[word.size()] == ':');
      });
}

class Table final : public Records {
 public:
  Table(std::vector<Pick> picks, const TableOptions& options)
      : picks_(std::move(picks)),
        total_row_(options.total_row),
        table_(picks_.back().name, options.csv) {}

  absl::Status Feed(std::string_view line) override {
    return table_.Feed(
        line, [this](std::string_view /*cell*/) { return Take(table_.row()); });
  }

  bool IsPartOfRecord(std::string_view line) const override {
    return table_.is_inside_quotes() || std::ranges::count(line, '"') % 2 == 1;
  }

  absl::Status Finish() override {
    SKETCHD_RETURN_IF_ERROR(table_.Finish());
    SKETCHD_RETURN_IF_ERROR(FindColumns());
    if (items_ == 0 && !table_.row().empty())
      return InvalidArgument("no row has anything under {}",
                             Quoted(picks_.back().name));
    return held_.empty() ? absl::OkStatus() : TakeTotal(held_, "last");
  }

 private:
  absl::Status FindColumns() {
    while (columns_.size() < picks_.size()) {
      SKETCHD_ASSIGN_OR_RETURN(const size_t column,
                               table_.Find(picks_[columns_.size()].name));
      columns_.push_back(column);
    }
    return absl::OkStatus();
  }

  absl::Status Take(const Cells& row) {
    SKETCHD_RETURN_IF_ERROR(FindColumns());
    if (Trim(row[columns_.back()]).empty()) return absl::OkStatus();
    ++items_;
    if (!held_.empty())
      SKETCHD_RETURN_IF_ERROR(
          Annotate(PassOn(std::exchange(held_, {})), "the row before"));
    if (!StartsWithTotal(row)) return PassOn(row);
    if (items_ == 1) return TakeTotal(row, "first");
    held_ = row;
    return absl::OkStatus();
  }

  absl::Status TakeTotal(const Cells& row, std::string_view place) const {
    if (total_row_)
      return total_row_ == TotalRow::kKeep ? PassOn(row) : absl::OkStatus();
    return InvalidArgument(
        "the {} row looks like the total of the others; say --total-row skip "
        "or --total-row keep",
        place);
  }

  absl::Status PassOn(const Cells& row) const {
    for (size_t i = 0; i < picks_.size(); ++i) {
      const std::string_view cell =
          columns_[i] < row.size() ? Trim(row[columns_[i]]) : "";
      if (cell.empty())
        return InvalidArgument("the row has nothing under {}",
                               Quoted(picks_[i].name));
      SKETCHD_RETURN_IF_ERROR(picks_[i].consume(cell));
    }
    return absl::OkStatus();
  }

  const std::vector<Pick> picks_;
  const std::optional<TotalRow> total_row_;
  CsvColumn table_;
  std::vector<size_t> columns_;  // Of each pick.
  uint64_t items_ = 0;
  Cells held_;  // A total, if it turns out to be the last row.
};

}  // namespace

std::unique_ptr<Records> TableRecords(std::vector<Pick> picks,
                                      const TableOptions& options) {
  return std::make_unique<Table>(std::move(picks), options);
}

}  // namespace sketchd::cli
