#include "plugins/formats/stored_run.h"

#include "base/error.h"
#include "plugins/formats/file_set.h"
#include "plugins/formats/scan_file.h"
#include "plugins/formats/sidecars.h"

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

std::unique_ptr<RunReader> open_stored(const Path& path, Wanted wanted, const Settings& settings) {
  std::error_code ignored;
  auto run = is_regular_file(path, ignored) ? open_volume_file(header_of(path)) : nullptr;
  if (!run) {
    run = open_file_set(path, wanted, settings);
  } else if (wanted != Wanted::kImage) {
    about(path.string(),
          [&] { settle_timing(apply_sidecars(path, run->info), settings, run->info); });
  }
  if (settings.run.voxel_mm.empty() && settings.run.axes.empty()) return run;
  return std::make_unique<RegriddedRun>(std::move(run), settings);
}

}  // namespace

std::unique_ptr<RunReader> open_stored_run(const Path& path, const Settings& settings) {
  return open_stored(path, Wanted::kRun, settings);
}

std::unique_ptr<RunReader> open_stored_image(const Path& path) {
  return open_stored(path, Wanted::kImage, {});
}

std::unique_ptr<RunReader> open_stored_scan(const Path& path, const Settings& settings) {
  return open_stored(path, Wanted::kEither, settings);
}

}  // namespace boldloop
