// The numbers behind one plot.

#ifndef SKETCHD_TESTS_ACCURACY_TABLE_H_
#define SKETCHD_TESTS_ACCURACY_TABLE_H_

#include <fmt/format.h>

#include <initializer_list>
#include <string>
#include <string_view>

namespace sketchd::accuracy {

// Tab-separated, under a row of the names by which plots.gp picks columns.
class Table {
 public:
  Table(std::initializer_list<std::string_view> columns)
      : text_(fmt::format("{}\n", fmt::join(columns, "\t"))) {}

  void AddRow(auto... cells) {
    const std::initializer_list<double> row = {static_cast<double>(cells)...};
    text_ += fmt::format("{:.7g}\n", fmt::join(row, "\t"));
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace sketchd::accuracy

#endif  // SKETCHD_TESTS_ACCURACY_TABLE_H_
