#include "serve/replay.h"

#include "plugins/registry.h"

namespace boldloop {

void replay(RunReader& run, const std::string& url, const ReplayOptions& options) {
  const auto sender = open_sender(url, {run.info.tr_s, options.patience_s});
  const double interval_s = options.speed > 0 ? run.info.tr_s / options.speed : 0;
  const auto start = Clock::now();
  for (int index = 0; index < run.info.volume_count; ++index) {
    sender->send(index, run.next(), start + from_s(index * interval_s));
  }
  sender->finish(run.info.volume_count);
}

}  // namespace boldloop
