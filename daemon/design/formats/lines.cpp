#include "design/formats/lines.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <regex>
#include <span>
#include <sstream>

#include "base/text.h"

namespace boldloop {

std::vector<TextLine> lines_with_text(const std::string& text) {
  std::vector<TextLine> lines;
  std::istringstream stream(text);
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    if (line = trim(line); line.find_first_not_of(",;\t \"") != std::string::npos)
      lines.push_back({number, line});
  }
  return lines;
}

// Commas separate only where nothing else does, because they may be decimal ones.
std::string spaced(std::string line) {
  const bool has_commas_alone =
      line.find_first_of(" \t;") == std::string::npos || boost::contains(line, ", ");
  std::ranges::replace_if(
      line, [&](char c) { return c == ';' || c == '"' || (c == ',' && has_commas_alone); }, ' ');
  return line;
}

std::vector<double> numbers_on(const std::string& line) { return numbers_in(spaced(line)); }

bool is_spreadsheet_error(const std::string& cell) {
  static const std::regex form(R"(#[^\s#]{2,20}[!?]|#[Nn][/.]?[A-Za-z]{1,2}|#{3,30}|Err:\d{3})");
  return cell.size() < 32 && cell.find_first_of("#E") == 0 && std::regex_match(cell, form);
}

std::string name_lines(const std::vector<int>& numbers) {
  constexpr std::size_t kMostNamed = 8;
  if (numbers.size() == 1) return fmt::format("line {}", numbers.front());
  const std::size_t count = std::min(numbers.size() - 1, kMostNamed), rest = numbers.size() - count;
  return fmt::format("lines {} and {}", fmt::join(std::span(numbers).first(count), ", "),
                     rest == 1 ? std::to_string(numbers.back()) : fmt::format("{} more", rest));
}

void report_left_out(const std::string& source, const std::vector<int>& numbers,
                     std::string_view why) {
  if (!numbers.empty()) spdlog::warn("{}: left out {}, {}.", source, name_lines(numbers), why);
}

}  // namespace boldloop
