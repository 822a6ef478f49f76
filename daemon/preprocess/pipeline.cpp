#include "preprocess/pipeline.h"

#include <algorithm>
#include <ranges>

namespace boldloop {
namespace {

Mask union_of(const ChannelPlans& plans, const Reference& reference) {
  Mask voxels;
  for (const ChannelPlan& plan : plans.list()) voxels.append_range(plan.masks | std::views::join);
  // With no readout, volumes are still aligned and judged.
  if (voxels.empty()) return {reference.brain[reference.brain.size() / 2]};
  std::ranges::sort(voxels);
  voxels.erase(std::ranges::unique(voxels).begin(), voxels.end());
  return voxels;
}

}  // namespace

int ChannelPlans::add(ChannelPlan plan) {
  const auto place = std::ranges::find(plans_, plan) - plans_.begin();
  if (place == std::ssize(plans_)) plans_.push_back(std::move(plan));
  return static_cast<int>(place);
}

Pipeline::Pipeline(const Reference& reference, const Settings& settings, double tr_s,
                   const ChannelPlans& plans)
    : measured_(union_of(plans, reference)), measurer_(reference, settings, tr_s, measured_) {
  for (const ChannelPlan& plan : plans.list()) {
    std::vector<int> places;
    std::vector<Eigen::Index> sizes;
    for (const Mask& mask : plan.masks) {
      for (const int voxel : mask)
        places.push_back(
            static_cast<int>(std::ranges::lower_bound(measured_, voxel) - measured_.begin()));
      if (plan.averages) sizes.push_back(std::ssize(mask));
    }
    const Eigen::Index count = plan.averages ? std::ssize(sizes) : std::ssize(places);
    Eigen::ArrayXf voxels(plan.averages ? places.size() : 0);
    channels_.emplace_back(std::move(places), std::move(sizes), std::move(voxels),
                           Cleaner(plan.cleaning, reference, tr_s, count));
    frame_.channels.emplace_back(Eigen::ArrayXf::Zero(count));
  }
}

bool Pipeline::is_in_view() const {
  constexpr double kMaxShareOutOfView = 0.1;
  const Resampler& resampler = measurer_.spatial().resampler();
  if (channels_.empty()) return resampler.count_out_of_view(std::array{0}) == 0;
  double outside_count = 0, count = 0;
  for (const Channel& channel : channels_) {
    outside_count += resampler.count_out_of_view(channel.places);
    count += static_cast<double>(channel.places.size());
  }
  return outside_count / count <= kMaxShareOutOfView;
}

Status Pipeline::clean(Channel& channel, Frame::Channel& result, const Schedule* schedule) const {
  const Measurement& measurement = *frame_.measurement;
  Eigen::ArrayXf& voxels = channel.sizes.empty() ? result.intensities : channel.voxels;
  std::ranges::transform(channel.places, voxels.begin(),
                         [&](int place) { return measurement.values[place]; });
  for (Eigen::Index i = 0, first = 0; i < std::ssize(channel.sizes); first += channel.sizes[i++])
    result.intensities[i] = voxels.segment(first, channel.sizes[i]).mean();
  const Status status =
      channel.cleaner.push(measurement, result.intensities, frame_.volume_index, schedule);
  if (has_prediction(status)) result.features = &channel.cleaner.features();
  return status;
}

const Frame& Pipeline::push(const VolumeView& volume, int volume_index, const Schedule* schedule,
                            Stopwatch& stopwatch) {
  frame_.volume_index = volume_index;
  frame_.measurement = &measurer_.push(volume, volume_index, stopwatch);
  frame_.status = frame_.measurement->status;
  for (Frame::Channel& channel : frame_.channels) channel.features = nullptr;
  if (has_prediction(frame_.status) && !is_in_view()) frame_.status = Status::kOutOfView;
  if (!has_prediction(frame_.status)) return frame_;
  for (std::size_t i = 0; i < channels_.size(); ++i) {
    const Status status = clean(channels_[i], frame_.channels[i], schedule);
    if (is_waiting(status) && frame_.status != Status::kWarmup) frame_.status = status;
  }
  stopwatch.lap(Step::kBaseline);
  return frame_;
}

}  // namespace boldloop
