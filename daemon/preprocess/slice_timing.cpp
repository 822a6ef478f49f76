#include "preprocess/slice_timing.h"

#include <utility>

#include "base/error.h"

namespace boldloop {

SliceTiming::SliceTiming(const Reference& reference, bool is_on, const std::vector<double>& given_s,
                         double tr_s)
    : is_on_(is_on), normal_(Eigen::Vector3d::Zero()) {
  if (!is_on_) return;
  const bool is_given = !given_s.empty();
  const auto& times_s = is_given ? given_s : reference.slice_times_s;
  delays_ = (Eigen::ArrayXd::Map(times_s.data(), std::ssize(times_s)) / tr_s).cast<float>();
  if (times_s.empty() || delays_.maxCoeff() >= 1) {
    throw InputError(
        "preprocess.slice_timing needs a time for each slice, below the TR of {:g} s. Set "
        "run.slice_times_s, or keep the BIDS sidecar beside the run.",
        tr_s);
  }
  if (!is_given) normal_ = reference.volume.grid.to_world.linear().col(2);
  previous_ = present_ = reference.volume.voxels;
}

// Another reader or sender may store the same slices along another axis, or backwards.
SliceTiming::Stack SliceTiming::stack_in(const Grid& grid) const {
  if (normal_.isZero()) return {2, false};
  const Eigen::Vector3d cosines =
      grid.to_world.linear().colwise().normalized().transpose() * normal_;
  int axis = 0;
  cosines.cwiseAbs().maxCoeff(&axis);
  return {axis, cosines[axis] < 0};
}

void SliceTiming::check(const Grid& grid) const {
  const int count = grid.size[stack_in(grid).axis];
  if (!is_on_ || count == delays_.size()) return;
  throw InputError("it has {} slices, but times are known for {}. Set run.slice_times_s.", count,
                   delays_.size());
}

void SliceTiming::correct(Volume& volume, int volume_index) {
  if (!is_on_) return;
  present_ = volume.voxels;
  previous_.swap(present_);
  const Eigen::ArrayXf& before = present_;
  if (std::exchange(previous_index_, volume_index) != volume_index - 1 ||
      before.size() != volume.voxels.size()) {
    return;
  }
  const auto [axis, is_reversed] = stack_in(volume.grid);
  const Eigen::Index length = volume.grid.size.head(axis).prod();  // Of a stretch in one slice.
  const Eigen::Index count = delays_.size();
  for (Eigen::Index i = 0; i * length < before.size(); ++i) {
    const float delay = delays_[is_reversed ? count - 1 - (i % count) : i % count];
    auto stretch = volume.voxels.segment(i * length, length);
    stretch += delay * (before.segment(i * length, length) - stretch);
  }
}

}  // namespace boldloop
