#include "session/record/notice_board.h"

#include <algorithm>
#include <ranges>

namespace boldloop {

void NoticeBoard::apply(const pb::Record& record) {
  constexpr std::size_t kRecentCount = 30;
  if (record.has_clock_jump_s()) {
    last_command_unix_time_s += record.clock_jump_s();
    for (Posted& each : recent) each.unix_time_s += record.clock_jump_s();
  }
  if (record.has_request() && is_command(action_of(record.request())))
    last_command_unix_time_s = record.unix_time_s();
  if (record.has_model() && record.model().revises() == 0) training_failure.clear();
  if (is_trained(record.model().news())) plan_failure.clear();
  // A new daemon finds these again if they still hold.
  if (record.has_opening()) {
    is_disk_full = false;
    plan_failure.clear();
  }
  if (!record.message().has_notice()) return;

  const pb::Notice& notice = record.message().notice();
  const NoticeKind kind = kind_of(notice);
  ++count;
  recent.push_back({record.unix_time_s(), notice});
  if (recent.size() > kRecentCount) recent.pop_front();
  if (kind == NoticeKind::kTrainingFailed) {
    training_failure = notice.detail();
    plan_failure.clear();
  }
  if (kind == NoticeKind::kBadPlan) plan_failure = notice.detail();
  if (kind == NoticeKind::kDiskFull || kind == NoticeKind::kRecording)
    is_disk_full = kind == NoticeKind::kDiskFull;
}

const pb::Notice* NoticeBoard::since(double unix_time_s,
                                     std::initializer_list<NoticeKind> kinds) const {
  for (const Posted& each : recent | std::views::reverse) {
    if (each.unix_time_s < unix_time_s) break;
    if (std::ranges::contains(kinds, kind_of(each.notice))) return &each.notice;
  }
  return nullptr;
}

}  // namespace boldloop
