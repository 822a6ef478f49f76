#pragma once

#include <deque>
#include <initializer_list>

#include "session/words.h"

namespace boldloop {

// The notices that still matter. They come from the journal, so a restart forgets none.
struct NoticeBoard {
  struct Posted {
    double unix_time_s;
    pb::Notice notice;
  };

  void apply(const pb::Record& record);

  // The latest of these kinds, if it came after that time.
  [[nodiscard]] const pb::Notice* since(double unix_time_s,
                                        std::initializer_list<NoticeKind> kinds) const;

  std::deque<Posted> recent;  // The latest, last.
  int count = 0;
  double last_command_unix_time_s = 0;
  bool is_disk_full = false;
  std::string plan_failure;      // Until the config is corrected.
  std::string training_failure;  // Until there is a new model.
};

}  // namespace boldloop
