#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace boldloop {

struct TableRow {
  int line;  // From 1.
  std::vector<std::string> cells;
};

struct Table {
  TableRow header;
  std::vector<TableRow> rows;  // None is empty, and none is shorter than the header.

  // Spelt exactly so or, failing that, in any letter case and with its words joined in any way.
  [[nodiscard]] std::optional<std::size_t> column(std::string_view name) const;
};

// Equal for names that differ only in letter case, or in how their words are joined.
std::string column_key(std::string_view name);

// Refuses a table that is past the limit.
void check_cell_count(std::size_t count);

// The table whose header has `key_column`, under any title and with any usual separator.
std::optional<Table> find_table(std::string_view text, std::string_view key_column);

}  // namespace boldloop
