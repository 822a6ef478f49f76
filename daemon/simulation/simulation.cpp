#include "simulation/simulation.h"

#include <fmt/core.h>

#include <algorithm>

#include "design/response.h"
#include "preprocess/motion.h"
#include "preprocess/resampler.h"

namespace boldloop {
namespace {

constexpr std::array<std::string_view, 4> kCategories{"car", "cat", "face", "house"};
constexpr std::array<std::string_view, 2> kEyes{"left", "right"};
constexpr int kTrialCount = 8;
constexpr double kBlockSeconds = 24, kFixationSeconds = 12;

// As shares of the signal, except for the thermal noise, which is in intensity units.
constexpr float kDriftPerRun = 0.01F;
constexpr float kPhysiologicalNoise = 0.004F;
constexpr float kNoiseAutocorrelation = 0.4F;
constexpr float kThermalNoise = 10;
// Standard deviations, for translations in mm and for rotations as arcs on the head.
constexpr double kShiftBetweenRunsMm = 0.7, kWanderMm = 0.03, kJerkMm = 0.4;
constexpr unsigned kVolumesPerJerk = 50;

Grid simulated_grid(const std::array<int, 3>& size) {
  const Eigen::Array3d count = Eigen::Array3i::Map(size.data()).cast<double>();
  const Eigen::Array3d field_mm(200, 200, 122.88);
  const Eigen::Array3d voxel_mm = field_mm / count;
  return checked_grid(count.cast<std::int64_t>(), Eigen::Translation3d((voxel_mm - field_mm) / 2) *
                                                      Eigen::Scaling(voxel_mm.matrix()));
}

class SimulatedRun final : public RunReader {
 public:
  SimulatedRun(const Phantom& phantom, int run, Events events, const Simulation::Options& options)
      : phantom_(&phantom),
        options_(options),
        events_(std::move(events)),
        random_((options.seed * 1000) + run + 1) {
    const Grid& grid = phantom.anatomy.grid;
    info = {fmt::format("simulated run {}", run + 1), grid, Simulation::kVolumeCount,
            Simulation::kTrSeconds};
    if (options.has_trials) {
      info.tr_s = 1;
      info.volume_count = static_cast<int>((kTrialCount + 1) * kFixationSeconds);
    }
    drift_ = kDriftPerRun * smooth_noise(grid, 30, random_);
    noise_ = smooth_noise(grid, 8, random_);
    volume_ = {.grid = grid, .type = VoxelType::kInt16, .bytes = {}};
    volume_.bytes.resize(grid.voxel_count() * sizeof(std::int16_t));
    move_head(kShiftBetweenRunsMm);
  }

  const PackedVolume& next() override {
    const Grid& grid = info.grid;
    const float progress = static_cast<float>(index_) / static_cast<float>(info.volume_count);
    noise_ = kNoiseAutocorrelation * noise_ +
             std::sqrt(1 - (kNoiseAutocorrelation * kNoiseAutocorrelation)) *
                 smooth_noise(grid, 8, random_);
    Eigen::ArrayXf change = (progress * drift_) + (kPhysiologicalNoise * noise_);
    const double time_s = index_ * info.tr_s;
    Eigen::Vector3d lean_mm = Eigen::Vector3d::Zero();
    for (const Event& block : events_.list) {
      const auto category = options_.has_trials
                                ? std::ranges::find(kEyes, block.name) - kEyes.begin()
                                : std::ranges::find(kCategories, block.name) - kCategories.begin();
      change += static_cast<float>(options_.signal * block_response(block, time_s)) *
                phantom_->responses[category];
      if (time_s >= block.onset_s && time_s < block.onset_s + block.duration_s)
        lean_mm[1 + (category / 2)] =
            category % 2 == 0 ? options_.task_motion_mm : -options_.task_motion_mm;
    }
    move_head(random_() % kVolumesPerJerk == 0 ? kJerkMm : kWanderMm);
    const Eigen::ArrayXf signal =
        transformed({grid, phantom_->anatomy.voxels * (1 + change)},
                    Eigen::Translation3d(lean_mm) * to_pose(motion_, grid), 0);
    Eigen::ArrayX<std::int16_t>::Map(reinterpret_cast<std::int16_t*>(volume_.bytes.data()),
                                     signal.size()) =
        (signal + kThermalNoise * white_noise(signal.size(), random_))
            .abs()
            .round()
            .cast<std::int16_t>();
    ++index_;
    return volume_;
  }

 private:
  void move_head(double deviation_mm) {
    const Eigen::VectorXd step_mm = deviation_mm * white_noise(6, random_).cast<double>();
    motion_.translation_mm += step_mm.head<3>();
    motion_.rotation_rad += step_mm.tail<3>() / kHeadRadiusMm;
  }

  const Phantom* phantom_;
  Simulation::Options options_;
  Events events_;
  std::mt19937 random_;
  Eigen::ArrayXf drift_, noise_;
  Motion motion_;
  PackedVolume volume_;
  int index_ = 0;
};

}  // namespace

Simulation::Simulation(const Options& options) : options_(options) {
  std::mt19937 random(options.seed);
  const Cortex ventral{{30, -52, -14}, {20, 24, 14}, 6}, calcarine{{9, -60, 0}, {12, 20, 10}, 0};
  phantom_ = make_phantom(simulated_grid(options.size), kCategories.size(),
                          options.has_trials ? calcarine : ventral, random);
}

Events Simulation::events(int run) const {
  Events events{fmt::format("the events of simulated run {}", run + 1), {}};
  if (options_.has_trials) {
    std::mt19937 random((options_.seed * 1000) - run);
    for (int trial = 0; trial < kTrialCount; ++trial) {
      events.list.push_back({(trial + 1) * kFixationSeconds, 1, std::string(kEyes.at(trial % 2))});
      std::swap(events.list.back().name, events.list[random() % events.list.size()].name);
    }
    return events;
  }
  // A balanced Latin square, then its mirror image: each category takes each place twice.
  constexpr std::array kFirstOrder{0, 1, 3, 2};
  for (int block = 0; block < 4; ++block) {
    const int place = run % kRunCount < 4 ? block : 3 - block;
    events.list.push_back({kFixationSeconds + (block * (kBlockSeconds + kFixationSeconds)),
                           kBlockSeconds,
                           std::string(kCategories.at((kFirstOrder.at(place) + run) % 4))});
  }
  return events;
}

std::unique_ptr<RunReader> Simulation::open(int run) const {
  return std::make_unique<SimulatedRun>(phantom_, run, events(run), options_);
}

}  // namespace boldloop
