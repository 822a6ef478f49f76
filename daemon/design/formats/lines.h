#pragma once

#include <string>
#include <vector>

namespace boldloop {

struct TextLine {
  int number;  // From 1.
  std::string text;
};

// Trimmed, and without those that hold only separators.
std::vector<TextLine> lines_with_text(const std::string& text);

// With spaces in place of whatever separates its values.
std::string spaced(std::string line);

// Those that it begins with.
std::vector<double> numbers_on(const std::string& line);

// "line 3", or "lines 3 and 5", for messages.
std::string name_lines(const std::vector<int>& numbers);

// No row is left out without a word. `why` follows "left out line 3, ".
void report_left_out(const std::string& source, const std::vector<int>& numbers,
                     std::string_view why);

}  // namespace boldloop
