#pragma once

#include "plugins/sources/folder/tree_watcher.h"

namespace boldloop {

// Windows gives a file its full size first, and fills it in afterwards. Until then it ends in
// zeros, as a whole image also may. So a file with more of them than usual must first lie still.
class FillJudge {
 public:
  bool is_filled(const Path& path, std::size_t size, TreeWatcher::Sign sign,
                 Clock::duration still_for);

 private:
  std::size_t usual_zero_bytes_ = 0;
  bool usual_has_hole_ = false;
};

}  // namespace boldloop
