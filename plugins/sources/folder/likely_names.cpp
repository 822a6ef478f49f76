#include "plugins/sources/folder/likely_names.h"

namespace boldloop {
namespace {

constexpr std::string_view kDigits = "0123456789";

// Adds one to the number whose last digit is at `last`, keeping any leading zeros.
std::string incremented(std::string name, std::size_t last) {
  std::size_t end = last + 1;
  for (; end > 0 && name[end - 1] == '9'; --end) name[end - 1] = '0';
  if (end > 0 && kDigits.contains(name[end - 1])) {
    ++name[end - 1];
    return name;
  }
  return name.insert(end, "1");
}

}  // namespace

std::vector<std::string> likely_next_names(const std::string& name) {
  constexpr std::size_t kMaxNumbers = 4;
  std::vector<std::size_t> lasts;  // From the right.
  for (auto at = name.find_last_of(kDigits);
       at != std::string::npos && lasts.size() < kMaxNumbers;) {
    lasts.push_back(at);
    const auto before = name.find_last_not_of(kDigits, at);
    at = before == std::string::npos ? before : name.find_last_of(kDigits, before);
  }
  if (lasts.empty()) return {};
  std::string restarted = name;
  const std::size_t first_digit = name.find_last_not_of(kDigits, lasts[0]) + 1;
  const std::size_t width = lasts[0] + 1 - first_digit;
  restarted.replace(first_digit, width,
                    std::string(name[first_digit] == '0' ? width - 1 : 0, '0') + '1');

  std::vector<std::string> names{incremented(name, lasts[0])};
  for (std::size_t i = 1; i < lasts.size(); ++i) {
    names.push_back(incremented(name, lasts[i]));
    names.push_back(incremented(names[0], lasts[i]));
    names.push_back(incremented(restarted, lasts[i]));
  }
  return names;
}

}  // namespace boldloop
