#include "session/script/script_trial.h"

#include <spdlog/spdlog.h>

#include <numeric>
#include <random>

#include "base/error.h"
#include "design/schedule.h"
#include "session/script/script_messages.h"
#include "session/setup/preflight.h"

namespace boldloop {
namespace {

pb::ScriptReply reply_in_trial(ScriptProcess& process, std::string_view work) {
  constexpr std::chrono::seconds kPatience(60);
  const auto reply = process.await(Clock::now() + kPatience);
  if (reply) return *reply;
  if (reply.error() == ScriptProcess::Trouble::kNotYet)
    throw InputError("took over {} s {}. Check that it does not wait for anything.",
                     kPatience.count(), work);
  throw InputError(
      "{} {}. Any last words of it are above. Check that feedback.interpreter has NumPy and all "
      "that it imports.",
      process.ending(), work);
}

ScriptMessage made_up_run(const Study& study, const RunPlan& run) {
  constexpr int kGuessedVoxels = 1000;
  ScriptMessage message;
  pb::ScriptRun& begin = *message.request.mutable_begin();
  begin.set_run(1);
  begin.set_run_type(name_of(run.type));
  begin.set_planned_run(run.place);
  begin.set_participant(study.opening.participant());
  begin.set_day(study.opening.day());
  begin.set_tr_s(study.plan.known_tr_s() > 0 ? study.plan.known_tr_s() : 2);
  begin.set_is_replay(true);
  begin.set_calls(true);
  if (study.first_model) {
    describe_voxels(*study.first_model, begin);
  } else {
    begin.mutable_voxel_counts()->Resize(std::max(1, static_cast<int>(study.regions.size())),
                                         kGuessedVoxels);
    begin.mutable_voxel_indices()->Resize(begin.voxel_counts_size() * kGuessedVoxels, 0);
    begin.mutable_shape()->Resize(3, 1);
  }
  return message;
}

ScriptMessage made_up_volume(const Study& study, const RunPlan& run, const pb::ScriptRun& begin) {
  const Model* model = study.first_model ? &*study.first_model : nullptr;
  std::vector<float> voxels(std::reduce(begin.voxel_counts().begin(), begin.voxel_counts().end()));
  std::ranges::generate(
      voxels, [random = std::mt19937(1), noise = std::normal_distribution<float>()] mutable {
        return noise(random);
      });
  ScriptMessage message{
      {}, {reinterpret_cast<const char*>(voxels.data()), voxels.size() * sizeof(float)}};
  pb::ScriptVolume& volume = *message.request.mutable_volume();
  volume.set_event(std::string(run.follows_markers || study.plan.has_file(run) ? kRestName : ""));
  volume.set_target(run.target);
  volume.mutable_regions()->Resize(
      static_cast<int>(model != nullptr ? model->reference.regions.size() : study.regions.size()),
      0.1);
  const std::vector<std::string> classes = known_classes(study, model);
  for (const std::string& name : classes)
    (*volume.mutable_probabilities())[name] = 1.0 / static_cast<double>(classes.size());
  if (is_regression(study.settings)) volume.set_value(1);
  volume.set_voxel_count(voxels.size());
  volume.set_calls(true);
  volume.set_is_replay(true);
  return message;
}

void try_in_process(const Study& study, const ScriptFile& file) {
  ScriptProcess process(file);
  const pb::ScriptReply loaded = reply_in_trial(process, "as it was loaded");
  if (!loaded.error().empty()) throw InputError("cannot be loaded. Mend it:\n{}", loaded.error());

  const std::vector<RunPlan> runs = study.plan.runs();
  const auto scored =
      std::ranges::find_if(runs, [](const RunPlan& run) { return run.type != RunType::kTraining; });
  if (scored == runs.end()) return;
  const ScriptMessage begin = made_up_run(study, *scored);
  for (const ScriptMessage& message :
       {begin, made_up_volume(study, *scored, begin.request.begin())}) {
    process.ask(message);
    const std::string error = reply_in_trial(process, "on a made-up volume").error();
    if (error.empty()) continue;
    const bool follows_training = scored != runs.begin();
    const bool may_lack_model =
        follows_training && (loaded.learns() || known_classes(study, nullptr).empty());
    const bool may_be_its_size =
        !study.first_model && (error.contains("\nValueError") || error.contains("\nIndexError"));
    if (!may_lack_model && !may_be_its_size)
      throw InputError("failed when it was tried on a made-up volume. Mend it:\n{}", error);
    spdlog::warn(
        "{}: failed on a made-up volume, which may be only because {}: {}", file.path.string(),
        may_lack_model ? "it has had no training run yet" : "the number of voxels is not known yet",
        gist_of(error));
    return;
  }
}

}  // namespace

void try_script(const Study& study) {
  if (study.script)
    about(study.script->path.string(), [&] { try_in_process(study, *study.script); });
}

}  // namespace boldloop
