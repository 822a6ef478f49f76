#include "train/measure.h"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include "base/error.h"
#include "preprocess/measurer.h"
#include "train/twins.h"

namespace boldloop {
namespace {

MeasuredRun measure_run(const Model& model, RunReader& run, RunNoise& noise,
                        const std::function<void(Measurement&)>& on_volume) {
  const RunInfo& info = run.info;
  Measurer measurer(model.reference, with_slice_times(model.settings, info), model.tr_s,
                    model.mask);
  about(info.name,
        [&] { measurer.spatial().check_protocol(info.grid, info.tr_s, "the first run"); });
  MeasuredRun measured;
  int failed_count = 0;
  for (int index = 0; index < info.volume_count; ++index) {
    const PackedVolume& volume = run.next();
    Stopwatch stopwatch;
    const Status status = measured.emplace_back(measurer.push(volume, index, stopwatch)).status;
    on_volume(measured.back());
    if (measured.back().begins_anew) {
      for (Measurement& unsteady : std::span(measured).first(index))
        unsteady.status = Status::kDiscarded;
    }
    if (has_prediction(status)) {
      noise.add(index, measurer.spatial().landmark_values());
    } else if (status != Status::kDiscarded && status != Status::kMissing) {
      ++failed_count;
    }
  }
  if (2 * failed_count > info.volume_count - model.settings.run.discard_volumes) {
    throw InputError(
        "{}: {} of its {} volumes do not match the reference, which is the first run's first sound "
        "volume. Check that all runs show the same head. If the first run begins with faulty "
        "volumes, raise run.discard_volumes.",
        info.name, failed_count, info.volume_count);
  }
  if (failed_count > 0) {
    spdlog::warn("{}: {} volumes are damaged or do not match the reference, and were left out.",
                 info.name, failed_count);
  }
  return measured;
}

}  // namespace

std::vector<MeasuredRun> measure_runs(const Model& model, const Readers& runs,
                                      const std::function<void(int, Measurement&)>& on_volume) {
  std::vector<MeasuredRun> measured(runs.size());
  std::vector<RunNoise> noises;
  noises.reserve(runs.size());
  for (const auto& run : runs) noises.emplace_back(run->info.name, run->info.volume_count);
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t r) {
    measured[r] = measure_run(model, *runs[r], noises[r],
                              [&](Measurement& volume) { on_volume(static_cast<int>(r), volume); });
  });
  refuse_twins(noises);
  return measured;
}

}  // namespace boldloop
