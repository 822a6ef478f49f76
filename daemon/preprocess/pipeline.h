#pragma once

#include "preprocess/cleaner.h"
#include "preprocess/measurer.h"

namespace boldloop {

// Some voxels that a readout wants, and how it wants them cleaned.
struct ChannelPlan {
  bool operator==(const ChannelPlan&) const = default;

  std::vector<Mask> masks;
  bool averages;  // One value for each mask. Otherwise each voxel, mask after mask.
  CleaningOptions cleaning;
};

class ChannelPlans {
 public:
  // Gives its place in every Frame. Readouts that want the same share one.
  int add(ChannelPlan plan);
  [[nodiscard]] const std::vector<ChannelPlan>& list() const { return plans_; }

 private:
  std::vector<ChannelPlan> plans_;
};

// What the pipeline made of one volume.
struct Frame {
  struct Channel {
    Eigen::ArrayXf intensities;                // As measured.
    const Eigen::ArrayXf* features = nullptr;  // As a Cleaner gives them; null if it gave none.
  };

  int volume_index = 0;
  Status status = Status::kDiscarded;
  const Measurement* measurement = nullptr;  // Of its motion and quality.
  std::vector<Channel> channels;
};

// The causal pipeline: a volume in, a Frame out. Each voxel is measured once, however many channels
// have it.
class Pipeline {
 public:
  Pipeline(const Reference& reference, const Settings& settings, double tr_s,
           const ChannelPlans& plans);

  void check_protocol(const Grid& grid, double tr_s) const {
    measurer_.spatial().check_protocol(grid, tr_s, "the model");
  }

  // Volumes come in rising order. It allocates nothing, and the frame lasts until the next call.
  const Frame& push(const VolumeView& volume, int volume_index, const Schedule* schedule,
                    Stopwatch& stopwatch);

  [[nodiscard]] const Frame& frame() const { return frame_; }

 private:
  struct Channel {
    std::vector<int> places;          // Of its voxels among those measured.
    std::vector<Eigen::Index> sizes;  // Of the masks, if it averages them.
    Eigen::ArrayXf voxels;
    Cleaner cleaner;
  };

  [[nodiscard]] bool is_in_view() const;
  Status clean(Channel& channel, Frame::Channel& result, const Schedule* schedule) const;

  Mask measured_;
  Measurer measurer_;
  std::vector<Channel> channels_;
  Frame frame_;
};

}  // namespace boldloop
