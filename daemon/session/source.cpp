#include "session/source.h"

#include <algorithm>

#include "base/error.h"

namespace boldloop {

void check_run_id(std::string_view text) {
  constexpr std::size_t kMaxRunIdBytes = 128;
  if (text.empty() || text.size() > kMaxRunIdBytes ||
      std::ranges::any_of(text, [](char c) { return c < ' ' || c > '~'; })) {
    throw InputError("a message has no usable run_id. Give 1 to {} printable ASCII characters.",
                     kMaxRunIdBytes);
  }
}

std::function<void(std::string_view)> report_bad_messages(SourceListener& listener,
                                                          std::string_view subject) {
  return [&listener, subject](std::string_view problem) {
    listener.on_notice(NoticeKind::kBadMessage, fmt::format("{}: {}", subject, problem));
  };
}

}  // namespace boldloop
