#include "decode/regions.h"

#include <numeric>

namespace boldloop {
namespace {

std::vector<Eigen::Index> region_sizes(const Reference& reference) {
  std::vector<Eigen::Index> sizes;
  for (const auto* regions : {&reference.regions, &reference.control_regions}) {
    for (const Mask& region : *regions) sizes.push_back(std::ssize(region));
  }
  return sizes;
}

// A region's mean is so quiet that the start of a response would pass for a spike.
Settings without_despiking(Settings settings) {
  settings.preprocess.despike = false;
  return settings;
}

}  // namespace

RegionSignals::RegionSignals(BaselineKind kind, const Reference& reference,
                             const Settings& settings, double tr_s)
    : sizes_(region_sizes(reference)),
      means_(Eigen::ArrayXf::Zero(std::ssize(sizes_))),
      stages_(kind, reference, without_despiking(settings), tr_s, means_.size()) {}

Mask RegionSignals::voxels_of(const Reference& reference) {
  Mask voxels;
  for (const auto* regions : {&reference.regions, &reference.control_regions}) {
    for (const Mask& region : *regions) voxels.insert(voxels.end(), region.begin(), region.end());
  }
  return voxels;
}

bool RegionSignals::push(const Measurement& measurement, bool is_rest) {
  Eigen::Index first = measurement.values.size() - std::reduce(sizes_.begin(), sizes_.end());
  for (int i = 0; i < means_.size(); first += sizes_[i++])
    means_[i] = measurement.values.segment(first, sizes_[i]).mean();
  return stages_.push(measurement, means_, is_rest);
}

}  // namespace boldloop
