#include "train/collect.h"

#include <tbb/parallel_for.h>

#include "base/error.h"
#include "preprocess/cleaner.h"
#include "train/activations.h"
#include "train/whole_run.h"

namespace boldloop {
namespace {

void add_sample(CollectedSamples& set, const SampleInfo& info, CleanedVolume volume,
                double displacement_mm) {
  for (Samples* samples : {&set.samples, &set.motion, &set.global}) samples->info.push_back(info);
  set.samples.features.push_back(std::move(volume.features));
  set.motion.features.emplace_back(7) << volume.signal_changes.segment<6>(Signals::kMotion),
      static_cast<float>(displacement_mm);
  set.global.features.emplace_back(volume.signal_changes.segment<1>(Signals::kGlobal));
}

void add_run(const PreparedRuns& prepared, int r, std::vector<CleanedVolume> cleaned,
             CollectedSamples& set) {
  const Settings& settings = prepared.model.settings;
  const Schedule& schedule = prepared.schedules[r];
  std::optional<int> owner;
  for (int i = settings.run.discard_volumes; i < std::ssize(cleaned); ++i) {
    const Measurement& measured = prepared.runs[r][i];
    const Label label = schedule.at(i);
    SampleInfo info{label.class_index,
                    r,
                    i * prepared.model.tr_s,
                    !is_sound(measured, settings),
                    label.trial,
                    label.value.value_or(0)};
    if (label.class_index == kNoClass) {
      if (cleaned[i].features.size() > 0 && !info.is_flagged && owner)
        set.samples.background.push_back({*owner, label.condition, std::move(cleaned[i].features)});
      continue;
    }
    if (is_by_trial(settings)) {
      const Event& event = schedule.trials()[label.trial].event;
      info.time_s = event.onset_s + (event.duration_s / 2) + lag_s(settings);
    }
    if (cleaned[i].features.size() == 0) {
      set.samples.unanswered.push_back(info);
      continue;
    }
    if (!info.is_flagged) owner = static_cast<int>(set.samples.info.size());
    add_sample(set, info, std::move(cleaned[i]), measured.displacement_mm);
  }
}

// A class with no sample, though the events give it volumes, and the head spoilt all of those.
void refuse_flagged_class(const Eigen::ArrayXi& sizes, const PreparedRuns& prepared) {
  Eigen::ArrayXi flagged = Eigen::ArrayXi::Zero(sizes.size());
  for (std::size_t r = 0; r < prepared.runs.size(); ++r) {
    for (int i = 0; const Measurement& volume : prepared.runs[r]) {
      const int class_index = prepared.schedules[r].at(i++).class_index;
      if (class_index != kNoClass && volume.status != Status::kDiscarded &&
          !is_sound(volume, prepared.model.settings))
        ++flagged[class_index];
    }
  }
  for (int c = 0; c < sizes.size(); ++c) {
    if (sizes[c] > 0 || flagged[c] == 0) continue;
    throw InputError(
        "the class \"{}\" has no volumes to train on, since {} of them were flagged for head "
        "motion or other artifacts. If the task makes the head move, scan again; otherwise raise "
        "artifact.displacement_mm, or leave the class out with --classes or session.classes.",
        prepared.model.classes[c], flagged[c]);
  }
}

}  // namespace

RunCleaner causal_cleaner(const PreparedRuns& prepared, BaselineKind baseline) {
  return [&prepared, baseline](int r) {
    const Model& model = prepared.model;
    const MeasuredRun& run = prepared.runs[r];
    Cleaner cleaner({model.settings, baseline}, model.reference, model.tr_s,
                    std::ssize(model.mask));
    std::vector<CleanedVolume> cleaned(run.size());
    for (int i = 0; i < std::ssize(run); ++i) {
      if (has_prediction(cleaner.push(run[i], run[i].values, i, &prepared.schedules[r])))
        cleaned[i] = {cleaner.features(), cleaner.signal_changes().cast<float>()};
    }
    return cleaned;
  };
}

CollectedSamples collect_samples(const PreparedRuns& prepared, const RunCleaner& clean) {
  const auto run_count = static_cast<int>(prepared.runs.size());
  std::vector<std::vector<CleanedVolume>> cleaned(run_count);
  tbb::parallel_for(0, run_count, [&](int r) { cleaned[r] = clean(r); });

  const Samples none{.class_count = static_cast<int>(prepared.model.classes.size())};
  CollectedSamples set{none, none, none};
  for (int r = 0; r < run_count; ++r) add_run(prepared, r, std::move(cleaned[r]), set);
  Samples& samples = set.samples;
  samples.activations = std::make_shared<Activations>(prepared);
  const Subset sound = samples.unflagged();
  if (10 * sound.size() < samples.info.size()) {
    throw InputError(
        "only {} of the {} labelled volumes are free of artifacts. Leave out the runs in which the "
        "head jumps, or raise artifact.displacement_mm.",
        sound.size(), samples.info.size());
  }
  const Eigen::ArrayXi sizes = class_sizes(samples.classes_of(sound), samples.class_count);
  refuse_flagged_class(sizes, prepared);
  require_every_class(sizes, prepared.model, prepared.events);
  if (const Eigen::ArrayXd values = samples.values_of(sound);
      samples.is_for_regression() && (values == values[0]).all())
    throw InputError("{}: every usable volume has the {} {:g}. Give a column whose values vary.",
                     events_sources(prepared.events), prepared.model.settings.labels.target,
                     values[0]);
  return set;
}

}  // namespace boldloop
