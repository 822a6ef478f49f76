#include "session/record/recorded_run.h"

#include <fmt/core.h>

namespace boldloop {
namespace {

class RecordedRun final : public RunReader {
 public:
  RecordedRun(RunInfo run_info, Entries volumes) : volumes_(std::move(volumes)) {
    info = std::move(run_info);
  }

  const PackedVolume& next() override {
    const auto& entry = volumes_.at(next_++);
    volume_ = entry ? volume_of(*entry) : PackedVolume();
    return volume_;
  }

 private:
  Entries volumes_;
  std::size_t next_ = 0;
  PackedVolume volume_;
};

}  // namespace

RunOpener recorded_run(const RunHistory& run) {
  RunInfo info{fmt::format("run {}", run.number), {}, run.volume_count, run.begin.tr_s()};
  Entries volumes(run.volume_count);
  for (const auto& entry : run.entries) {
    const pb::VolumeRecord& volume = entry->record.volume();
    const std::size_t index = volume.prediction().volume();
    if (!entry->payload || index >= volumes.size() ||
        status_of(volume.prediction()) == Status::kMismatch)
      continue;
    if (info.grid.voxel_count() == 0) info.grid = from_proto(volume.volume().grid());
    volumes[index] = entry;
  }
  return [info, volumes] { return std::make_unique<RecordedRun>(info, volumes); };
}

}  // namespace boldloop
