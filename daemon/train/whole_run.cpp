#include "train/whole_run.h"

#include <numbers>

#include "design/response.h"
#include "preprocess/despiker.h"

namespace boldloop {
namespace {

Eigen::MatrixXf per_cent_change(const MeasuredRun& run, const std::vector<int>& volumes,
                                bool despikes) {
  const Eigen::Index voxel_count = run[volumes.front()].values.size();
  Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(voxel_count);
  for (const int volume : volumes) sum += run[volume].values.cast<double>();
  const Eigen::ArrayXf mean = (sum / static_cast<double>(volumes.size())).cast<float>();
  // As in the causal stages, changes in dark voxels are not magnified.
  const auto floor = static_cast<float>(run[volumes.front()].signals[Signals::kGlobal] / 10);
  const Eigen::ArrayXf gain = 100 / mean.abs().max(floor);
  Eigen::MatrixXf changes(volumes.size(), voxel_count), block;
  // Turned over a few voxels at a time, within the cache.
  constexpr Eigen::Index kBlockVoxels = 256;
  for (Eigen::Index first = 0; first < voxel_count; first += kBlockVoxels) {
    const auto part = Eigen::seqN(first, std::min(kBlockVoxels, voxel_count - first));
    Despiker despiker(part.size());
    Eigen::ArrayXf change;
    block.resize(part.size(), changes.rows());
    for (int i = 0; i < block.cols(); ++i) {
      change = (run[volumes[i]].values(part) - mean(part)) * gain(part);
      if (despikes) despiker.clean(change, true);
      block.col(i) = change;
    }
    changes(Eigen::all, part) = block.transpose();
  }
  return changes;
}

Eigen::MatrixXd nuisance_of(const MeasuredRun& run, const std::vector<int>& volumes,
                            const Model& model) {
  const Settings& settings = model.settings;
  const auto kept_count = static_cast<double>(std::ssize(run) - settings.run.discard_volumes);
  const Eigen::ArrayXd progress =
      (Eigen::ArrayXi::Map(volumes.data(), std::ssize(volumes)).cast<double>() + 0.5 -
       settings.run.discard_volumes) /
      kept_count;
  std::vector<Eigen::ArrayXd> columns;
  for (int k = 0; k <= settings.glm.polynomial_order; ++k)
    columns.emplace_back(((2 * progress) - 1).pow(k));
  const double cutoff_s = settings.glm.high_pass_s;
  for (int k = 1; cutoff_s > 0 && k < kept_count && k <= 2 * kept_count * model.tr_s / cutoff_s;
       ++k)
    columns.emplace_back((std::numbers::pi * k * progress).cos());
  for (int signal = Signals::kMotion; signal < run[volumes.front()].signals.size(); ++signal) {
    if ((signal < Signals::kGlobal && !settings.nuisance.motion) ||
        (signal == Signals::kGlobal && !settings.nuisance.global))
      continue;
    Eigen::ArrayXd& column = columns.emplace_back(volumes.size());
    for (int i = 0; i < column.size(); ++i) column[i] = run[volumes[i]].signals[signal];
    if (signal >= Signals::kGlobal) column *= 100 / std::max(column.abs().mean(), 1e-30);
    column -= column.mean();
  }
  return Eigen::MatrixXd::NullaryExpr(
      progress.size(), std::ssize(columns),
      [&](Eigen::Index row, Eigen::Index column) { return columns[column][row]; });
}

}  // namespace

WholeRun::WholeRun(const MeasuredRun& run, std::vector<int> volumes, const Model& model)
    : model_(&model),
      volumes_(std::move(volumes)),
      change_(per_cent_change(run, volumes_, model.settings.preprocess.despike)),
      nuisance_(nuisance_of(run, volumes_, model)) {}

Eigen::VectorXd WholeRun::response(const Event& event) const {
  return Eigen::VectorXd::NullaryExpr(std::ssize(volumes_), [&](Eigen::Index i) {
    return modelled_response(event, volumes_[i] * model_->tr_s, model_->settings.glm);
  });
}

Eigen::MatrixXd WholeRun::design(const Eigen::MatrixXd& task) const {
  Eigen::MatrixXd design(nuisance_.rows(), task.cols() + nuisance_.cols());
  if (task.size() > 0) design.leftCols(task.cols()) = task;
  design.rightCols(nuisance_.cols()) = nuisance_;
  return design;
}

}  // namespace boldloop
