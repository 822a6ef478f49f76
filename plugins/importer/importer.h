#pragma once

#include <boost/algorithm/string/replace.hpp>
#include <string>

namespace boldloop {

// Each sheet's name and then its cells as TSV, with a NUL after either. Line n is the sheet's row
// n.
std::string workbook_as_text(const std::string& path);

// SPM's file of multiple conditions, as a BIDS table.
std::string conditions_as_text(const std::string& path);

inline std::string quoted_cell(const std::string& text) {
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

}  // namespace boldloop
