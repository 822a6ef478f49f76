#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace boldloop {

// A typed file as UTF-8 with Unix line ends. A byte-order mark names any other encoding.
std::string read_text(const Path& path);

// Without the white space around it, no-break spaces included.
std::string trim(std::string_view text);

// A key under which names that differ only in case or in how accents are composed are equal.
std::string fold_case(std::string_view text);

// False for control characters and for bytes that were not valid text.
bool is_plain_text(std::string_view text);

// A finite number, with a decimal point or comma.
std::optional<double> parse_number(std::string text);

// A name made safe as one cell of a TSV file that a spreadsheet may open.
std::string tsv_cell(std::string_view name);

// A name made safe within a file name: ASCII letters and digits, with "-" for all else, cut short.
std::string file_name_part(std::string_view name);

// "a, b and c".
std::string in_prose(const std::vector<std::string>& items, std::string_view last_link = "and");

// "1 run", "2 runs".
std::string counted(long count, std::string_view noun);

// For a sentence that begins with an ASCII letter.
std::string capitalised(std::string text);

// The numbers at the start of a text, separated by white space, up to the first other word.
std::vector<double> numbers_in(const std::string& text);

}  // namespace boldloop
