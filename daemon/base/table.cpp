#include "base/table.h"

#include <csv.h>

#include <algorithm>

#include <functional>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace boldloop {
namespace {

constexpr std::size_t kMaxTableCells = 2'000'000;

struct RowCollector {
  std::vector<TableRow> rows;
  TableRow row{1, {}};
  int inner_lines = 0;
  std::size_t cell_count = 0;
  bool skips_empty_cells = false;

  static void add_cell(void* bytes, std::size_t size, void* data) {
    auto& self = *static_cast<RowCollector*>(data);
    const std::string_view cell(static_cast<const char*>(bytes), size);
    self.inner_lines += static_cast<int>(std::ranges::count(cell, '\n'));
    if (cell.empty() && self.skips_empty_cells) return;
    if (++self.cell_count <= kMaxTableCells) self.row.cells.push_back(trim(cell));
  }

  static void end_row(int /*terminator*/, void* data) {
    auto& self = *static_cast<RowCollector*>(data);
    const int next_line = self.row.line + 1 + std::exchange(self.inner_lines, 0);
    if (!std::ranges::all_of(self.row.cells, &std::string::empty)) self.rows.push_back(self.row);
    self.row = {next_line, {}};
  }
};

std::vector<TableRow> split_rows(std::string_view text, char separator) {
  RowCollector collector;
  collector.skips_empty_cells = separator == ' ';  // Columns lined up with spaces.
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char c) { return static_cast<int>(c == ' '); });
  csv_set_blk_size(&parser, 1 << 16);
  csv_parse(&parser, text.data(), text.size(), RowCollector::add_cell, RowCollector::end_row,
            &collector);
  csv_fini(&parser, RowCollector::add_cell, RowCollector::end_row, &collector);
  csv_free(&parser);
  check_cell_count(collector.cell_count);
  return std::move(collector.rows);
}

// Cells beyond the header mean that a separator stands inside a value, which shifts the columns.
void fit_to_header(TableRow& row, const TableRow& header) {
  while (row.cells.size() > header.cells.size() && row.cells.back().empty()) row.cells.pop_back();
  if (row.cells.size() > header.cells.size()) {
    throw InputError(
        "line {} has {} cells but the header has {}. Separate the columns with tabs, and keep "
        "tabs out of the values.",
        row.line, row.cells.size(), header.cells.size());
  }
  row.cells.resize(header.cells.size());
}

}  // namespace

void check_cell_count(std::size_t count) {
  if (count > kMaxTableCells) {
    throw InputError("has more than {} cells. Check that it is the right file.", kMaxTableCells);
  }
}

std::string column_key(std::string_view name) {
  std::string key = fold_case(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return key;
}

std::optional<std::size_t> Table::column(std::string_view name) const {
  if (std::ranges::count(header.cells, name) == 1)
    return std::ranges::find(header.cells, name) - header.cells.begin();
  const std::string key = column_key(name);
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < header.cells.size(); ++i) {
    if (column_key(header.cells[i]) != key) continue;
    if (found) throw InputError("line {} has two \"{}\" columns. Rename one.", header.line, name);
    found = i;
  }
  return found;
}

std::optional<Table> find_table(std::string_view text, std::string_view key_column) {
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    auto rows = split_rows(text, separator);
    const auto header = std::ranges::find_if(rows, [&](const TableRow& row) {
      return std::ranges::count_if(row.cells, std::not_fn(&std::string::empty)) > 1 &&
             Table{row, {}}.column(key_column);
    });
    if (header == rows.end()) continue;
    Table table{*header, {std::move_iterator(header + 1), std::move_iterator(rows.end())}};
    check_cell_count(table.rows.size() * table.header.cells.size());
    for (TableRow& row : table.rows) fit_to_header(row, table.header);
    return table;
  }
  return std::nullopt;
}

}  // namespace boldloop
