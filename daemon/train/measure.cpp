#include "train/measure.h"

#include <spdlog/spdlog.h>
#include <tbb/parallel_for.h>

#include <map>

#include "base/error.h"
#include "preprocess/measurer.h"

namespace boldloop {
namespace {

MeasuredRun measure_run(const Model& model, RunReader& run, std::size_t& fingerprint,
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
    if (status == Status::kDiscarded || status == Status::kMissing) continue;
    if (!has_prediction(status)) ++failed_count;
    if (index == info.volume_count / 2 || index + 1 == info.volume_count) {
      fingerprint += std::hash<std::string>()(volume.bytes);
    }
  }
  if (2 * failed_count > info.volume_count - model.settings.run.discard_volumes) {
    throw InputError(
        "{}: {} of its {} volumes do not match the reference, which is the first run's first kept "
        "volume. Check that all runs show the same head, and that run.discard_volumes is enough.",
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
  std::vector<std::size_t> fingerprints(runs.size());
  tbb::parallel_for(std::size_t{0}, runs.size(), [&](std::size_t r) {
    measured[r] = measure_run(model, *runs[r], fingerprints[r],
                              [&](Measurement& volume) { on_volume(static_cast<int>(r), volume); });
  });
  std::map<std::size_t, std::string> names;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    const std::string& name = runs[r]->info.name;
    if (const auto [twin, is_new] = names.emplace(fingerprints[r], name); !is_new) {
      throw InputError(
          "{}: holds the same volumes as {}, which would inflate the accuracy. Give each run once.",
          name, twin->second);
    }
  }
  return measured;
}

}  // namespace boldloop
