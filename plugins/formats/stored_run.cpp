#include "plugins/formats/stored_run.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "plugins/formats/file_set.h"
#include "plugins/formats/scan_file.h"
#include "volume/sidecar.h"

namespace boldloop {
namespace {

class RegriddedRun final : public RunReader {
 public:
  RegriddedRun(std::unique_ptr<RunReader> run, Settings settings)
      : run_(std::move(run)), settings_(std::move(settings)) {
    info = run_->info;
    info.grid = about(info.name, [&] { return configured_grid(info.grid, settings_); });
  }

  const PackedVolume& next() override {
    volume_ = run_->next();
    volume_.grid = configured_grid(volume_.grid, settings_);
    return volume_;
  }

 private:
  std::unique_ptr<RunReader> run_;
  Settings settings_;
  PackedVolume volume_;
};

}  // namespace

std::unique_ptr<RunReader> open_stored_run(const Path& path, const Settings& settings) {
  std::error_code ignored;
  auto run = is_regular_file(path, ignored) ? open_volume_file(header_of(path)) : nullptr;
  if (run) apply_sidecar(path, settings.run.tr_s > 0, run->info);
  if (!run) run = open_file_set(path, settings);

  RunInfo& info = run->info;
  if (const double tr_s = settings.run.tr_s; tr_s > 0) {
    if (is_plausible_tr(info.tr_s) && std::abs(info.tr_s - tr_s) > 1e-3)
      spdlog::warn("{}: using run.tr_s = {:g} s, though it gives {:g} s.", info.name, tr_s,
                   info.tr_s);
    info.tr_s = tr_s;
  }
  if (std::ssize(info.slice_times_s) != info.grid.size.z()) info.slice_times_s.clear();
  if (const auto& times = settings.run.slice_times_s; !times.empty()) {
    if (std::ssize(times) != info.grid.size.z()) {
      throw InputError("{}: has {} slices, but run.slice_times_s lists {}. Give a time for each.",
                       info.name, info.grid.size.z(), times.size());
    }
    info.slice_times_s = times;
  }
  if (settings.run.voxel_mm.empty() && settings.run.axes.empty()) return run;
  return std::make_unique<RegriddedRun>(std::move(run), settings);
}

std::unique_ptr<RunReader> open_stored_image(const Path& path) { return open_stored_run(path, {}); }

}  // namespace boldloop
