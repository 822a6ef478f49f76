#include "comparison/offline/cleaner.h"

#include "design/glm.h"
#include "train/whole_run.h"

namespace boldloop {
namespace {

// Trials by voxels.
Eigen::MatrixXf trial_t_values(const WholeRun& run, const Schedule& schedule,
                               const Settings& settings) {
  Eigen::MatrixXd task(run.change().rows(), schedule.trials().size());
  for (int i = 0; const Trial& trial : schedule.trials()) task.col(i++) = run.response(trial.event);
  const Eigen::MatrixXd design = run.design(task);
  const Estimates estimates =
      fit_glm(run.change(), design, Eigen::MatrixXd::Identity(task.cols(), design.cols()),
              settings.glm.noise == "ar1");
  return t_values(estimates.effects, estimates.variances);
}

}  // namespace

RunCleaner whole_run_cleaner(const PreparedRuns& prepared) {
  return [&prepared](int r) {
    const Settings& settings = prepared.model.settings;
    const MeasuredRun& measured = prepared.runs[r];
    const Schedule& schedule = prepared.schedules[r];
    std::vector<int> volumes;
    for (int i = 0; i < std::ssize(measured); ++i) {
      if (is_sound(measured[i], settings)) volumes.push_back(i);
    }
    const WholeRun run(measured, volumes, prepared.model);
    const bool by_trial = is_by_trial(settings);
    const Eigen::MatrixXf columns = (by_trial ? trial_t_values(run, schedule, settings)
                                              : regress_out(run.change(), run.design({})))
                                        .transpose();
    std::vector<CleanedVolume> cleaned(measured.size());
    for (int i = 0; i < std::ssize(volumes); ++i) {
      const int column = by_trial ? schedule.at(volumes[i]).trial : i;
      if (column != kNoTrial)
        cleaned[volumes[i]] = {columns.col(column), measured[volumes[i]].signals.cast<float>()};
    }
    return cleaned;
  };
}

}  // namespace boldloop
