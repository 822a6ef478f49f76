#pragma once

#include <string>
#include <vector>

namespace boldloop {

struct TextLine {
  int number;  // From 1.
  std::string text;
};

// Trimmed, and without those that hold only separators or empty quotes.
std::vector<TextLine> lines_with_text(const std::string& text);

// With spaces in place of whatever separates its values.
std::string spaced(std::string line);

// Those that it begins with.
std::vector<double> numbers_on(const std::string& line);

// Such as #VALUE!, #N/A, #NV, Err:502 or ####, in whichever language.
bool is_spreadsheet_error(const std::string& cell);

// "line 3", or "lines 3 and 5", for messages.
std::string name_lines(const std::vector<int>& numbers);

// No row is left out without a word. `why` follows "left out line 3, ".
void report_left_out(const std::string& source, const std::vector<int>& numbers,
                     std::string_view why);

}  // namespace boldloop
