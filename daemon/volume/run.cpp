#include "volume/run.h"

#include <boost/algorithm/string/case_conv.hpp>

#include "base/error.h"

namespace boldloop {

double checked_tr_s(double stored_s, double configured_s) {
  const double tr_s = configured_s > 0 ? configured_s : stored_s;
  if (tr_s == 0) throw InputError("gives no TR. State it with --set run.tr_s=SECONDS.");
  if (!is_plausible_tr(tr_s)) {
    throw InputError(
        "a TR of {:g} s is implausible: it must be from {} to {} s. State the right one with "
        "--set run.tr_s=SECONDS.",
        tr_s, kMinTrSeconds, kMaxTrSeconds);
  }
  return tr_s;
}

int checked_volume_count(double count) {
  if (count < 1 || count > kMaxRunVolumes) {
    throw InputError("claims {} volumes, but the limit is {}. Check its header.", count,
                     kMaxRunVolumes);
  }
  return static_cast<int>(count);
}

Settings with_slice_times(Settings settings, const RunInfo& info) {
  if (!info.slice_times_s.empty()) settings.run.slice_times_s = info.slice_times_s;
  return settings;
}

Grid configured_grid(Grid grid, const Settings& settings) {
  constexpr std::string_view kDirections = "RLAPSI";
  const std::string axes = boost::to_upper_copy(settings.run.axes);
  const std::vector<double>& sizes = settings.run.voxel_mm;
  if (axes.empty() && sizes.empty()) return grid;
  if (!sizes.empty() && sizes.size() != 3)
    throw InputError("run.voxel_mm has {} values. Give three.", sizes.size());
  Eigen::Matrix3d directions = grid.to_world.linear().colwise().normalized();
  if (!axes.empty()) {
    directions.setZero();
    for (int axis = 0; axis < 3 && axes.size() == 3; ++axis) {
      const auto at = static_cast<int>(kDirections.find(axes[axis]));
      if (at >= 0) directions(at / 2, axis) = at % 2 == 0 ? 1 : -1;
    }
    if (directions.determinant() == 0) {
      throw InputError("run.axes is \"{}\". Give one letter each of R or L, A or P, and S or I.",
                       axes);
    }
  }
  const Eigen::Vector3d centre_mm = grid.centre_mm();
  const Eigen::Vector3d voxel_mm =
      sizes.empty() ? grid.voxel_mm().matrix().eval() : Eigen::Vector3d(sizes.data());
  grid.to_world.linear() = directions * voxel_mm.asDiagonal();
  grid.to_world.pretranslate(centre_mm - grid.centre_mm());
  return grid;
}

PackedVolume first_kept_volume(RunReader& run, int discard_volumes, int* index) {
  for (int i = 0; i < run.info.volume_count; ++i) {
    const PackedVolume& volume = run.next();
    if (index != nullptr) *index = i;
    if (i >= discard_volumes && !volume.is_missing()) return volume;
  }
  throw InputError("{}: has {} volumes, and run.discard_volumes = {} leaves none. Lower it.",
                   run.info.name, run.info.volume_count, discard_volumes);
}

}  // namespace boldloop
