#include "base/text.h"

#include <fmt/ranges.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/uniset.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <charconv>
#include <cmath>
#include <sstream>

namespace boldloop {
namespace {

constexpr std::size_t kMaxTextBytes = 16 << 20;

std::string to_utf8(const icu::UnicodeString& text) {
  std::string bytes;
  return text.toUTF8String(bytes);
}

icu::UnicodeSet characters(const char16_t* pattern) {
  UErrorCode status = U_ZERO_ERROR;
  return {pattern, status};
}

}  // namespace

std::string read_text(const Path& path) {
  const std::string bytes = read_file(path, kMaxTextBytes);
  const auto size = static_cast<int>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  int mark = 0;
  const char* encoding = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  std::string text =
      to_utf8({bytes.data() + mark, size - mark, encoding != nullptr ? encoding : "UTF-8"});
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string trim(std::string_view text) {
  static const auto blank = characters(u"[[:White_Space:]\\u200b\\ufeff]");
  text.remove_prefix(blank.spanUTF8(text.data(), static_cast<int>(text.size()), USET_SPAN_SIMPLE));
  return std::string(text.substr(
      0, blank.spanBackUTF8(text.data(), static_cast<int>(text.size()), USET_SPAN_SIMPLE)));
}

std::string fold_case(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const auto* folding = icu::Normalizer2::getNFKCCasefoldInstance(status);
  return to_utf8(folding->normalize(icu::UnicodeString::fromUTF8(text), status));
}

bool is_plain_text(std::string_view text) {
  static const auto unprintable = characters(u"[[:Cc:]\\ufffd]");
  return unprintable.containsNone(icu::UnicodeString::fromUTF8(text)) != 0;
}

std::optional<double> parse_number(std::string text) {
  std::ranges::replace(text, ',', '.');
  boost::replace_first(text, "\u2212", "-");
  if (text.starts_with('+')) text.erase(0, 1);
  double value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string tsv_cell(std::string_view name) {
  std::string cell(name);
  if (name.find_first_of("=+-@") == 0 && !parse_number(cell)) cell.insert(0, "'");
  if (!name.contains('"')) return cell;
  return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
}

std::string file_name_part(std::string_view name) {
  constexpr std::size_t kMaxLength = 64;
  std::string part(name.substr(0, kMaxLength));
  std::ranges::replace_if(
      part, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, '-');
  return part;
}

std::string in_prose(const std::vector<std::string>& items, std::string_view last_link) {
  if (items.size() < 2) return items.empty() ? "" : items.front();
  return fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), last_link,
                     items.back());
}

std::string counted(long count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::vector<double> numbers_in(const std::string& text) {
  std::vector<double> numbers;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    const auto number = parse_number(word);
    if (!number) break;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace boldloop
