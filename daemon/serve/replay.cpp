#include "serve/replay.h"

#include "plugins/registry/registry.h"

namespace boldloop {

void replay(RunReader& run, const std::string& url, const ReplayOptions& options) {
  const auto sender = open_sender(url, {run.info,
                                        options.patience_s,
                                        {options.faults.begin(), options.faults.end()},
                                        options.speed != 1});
  const double interval_s = options.speed > 0 ? run.info.tr_s / options.speed : 0;
  const auto start = Clock::now();
  for (int index = 0; index < run.info.volume_count; ++index) {
    const PackedVolume& volume = run.next();
    const auto due = start + from_s(index * interval_s);
    const bool is_behind = options.speed > 0 && Clock::now() > due && index > 0;
    sender->wait_until(due);
    if (options.on_send) options.on_send(index, is_behind ? due : Clock::now());
    sender->send(index, volume);
  }
  sender->finish(run.info.volume_count);
}

}  // namespace boldloop
