#include "comparison/compare.h"

#include <tbb/parallel_for.h>

#include <set>

#include "base/error.h"
#include "comparison/permutation.h"
#include "comparison/plan.h"
#include "comparison/sampling.h"
#include "comparison/scaling.h"
#include "comparison/score.h"
#include "train/feature_map.h"
#include "volume/mask.h"
#include "volume/picture.h"

namespace boldloop {
namespace {

// The values of the keys that begin in one of these ways; or, without `keeps`, of all others.
Assignments part_of(const Settings& settings, bool keeps,
                    std::initializer_list<std::string_view> starts) {
  Assignments part = all_settings(settings);
  std::erase_if(part, [&](const auto& each) {
    return keeps !=
           std::ranges::any_of(starts, [&](auto start) { return each.first.starts_with(start); });
  });
  return part;
}

// Candidates that agree in these can share that much of the work.
Assignments what_sets_the_fit(const Settings& settings) {
  return part_of(settings, true, {"run.", "scanner.", "preprocess.site_stages", "atlas.brain"});
}
Assignments what_sets_the_measuring(const Settings& settings) {
  return part_of(settings, false,
                 {"select.", "svm.", "features.pca_variance", "features.whiten", "features.scaling",
                  "permute.", "compare.", "glm.", "baseline.", "nuisance.", "preprocess.despike",
                  "offline.whole_run", "offline.vector_length"});
}
Assignments what_sets_the_samples(const Settings& settings) {
  return part_of(settings, true,
                 {"glm.", "baseline.", "nuisance.", "preprocess.despike", "offline."});
}

// One set of settings, which may stand for several candidates.
struct Job {
  Settings settings;
  int candidate = -1;  // The first that it is the studied version of, if any.
  pb::Outcome outcome;
  std::vector<pb::Scaling> scalings;
  pb::SelectionPicture selection;
};

std::vector<std::vector<Job*>> grouped(const std::vector<Job*>& jobs,
                                       Assignments (*what)(const Settings&)) {
  std::map<Assignments, std::size_t> places;
  std::vector<std::vector<Job*>> groups;
  for (Job* const& job : jobs) {
    const auto [place, is_new] = places.try_emplace(what(job->settings), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(job);
  }
  return groups;
}

std::string draw_selection(const PreparedRuns& prepared, const std::vector<int>& selected) {
  const Volume& reference = prepared.model.reference.volume;
  Mask voxels(selected.size());
  std::ranges::transform(selected, voxels.begin(), [&](int i) { return prepared.model.mask[i]; });
  return draw_every_slice(
      reference,
      {{0.85F * mask_image(voxels, reference.grid).voxels, kOverlayColours[0]},
       {mask_image(prepared.regions, reference.grid).voxels, kOverlayColours[1], true}},
      voxels);
}

void describe_runs(const PreparedRuns& prepared, pb::Participant& participant) {
  participant.mutable_classes()->Assign(prepared.model.classes.begin(),
                                        prepared.model.classes.end());
  participant.set_runs(prepared.runs.size());
  if (!prepared.model.settings.preprocess.motion) return;
  std::vector<double> displacements_mm;
  for (const MeasuredRun& run : prepared.runs) {
    for (const Measurement& volume : run) {
      if (has_prediction(volume.status)) displacements_mm.push_back(volume.displacement_mm);
    }
  }
  const auto all_mm = Eigen::ArrayXd::Map(displacements_mm.data(), std::ssize(displacements_mm));
  participant.set_mean_displacement_mm(all_mm.mean());
  participant.set_max_displacement_mm(all_mm.maxCoeff());
}

class Comparison {
 public:
  Comparison(const pb::Comparison& plan, ProgressListener on_progress)
      : candidates_(candidates_of(plan)), on_progress_(std::move(on_progress)) {
    for (int i = 0; i < std::ssize(candidates_); ++i) {
      Job& job = job_for(candidates_[i].settings());
      if (job.candidate < 0) job.candidate = i;
      job_for(with({}, candidates_[i].live()));
    }
    defaults_ = &job_for(default_methods(plan));
    comparison_ = with({}, {plan.recipe().begin(), plan.recipe().end()});
  }

  pb::Participant run(const DataReader& read) {
    const TrainingData first = read(order_.front()->settings);
    for (const Job* job : order_) check_training(first, job->settings);
    pb::Participant participant;
    std::map<Assignments, std::shared_ptr<const TemplateFit>> fits;
    for (const auto& group : grouped(order_, what_sets_the_measuring)) {
      const Settings& settings = group.front()->settings;
      TrainingData data = read(settings);
      auto& fit = fits[what_sets_the_fit(settings)];
      data.fit = fit;
      const auto prepared = prepare_for_comparison(data, settings);
      fit = prepared->fit;
      if (!participant.has_mean_displacement_mm()) describe_runs(*prepared, participant);
      for (const auto& jobs : grouped(group, what_sets_the_samples)) run_jobs(*prepared, jobs);
    }
    gather(participant);
    keep_illustrations(participant);
    return participant;
  }

 private:
  Job& job_for(Settings settings) {
    settings.compare = {};
    const auto [place, is_new] = jobs_.try_emplace(all_settings(settings));
    if (is_new) {
      place->second.settings = std::move(settings);
      order_.push_back(&place->second);
    }
    return place->second;
  }

  void run_jobs(PreparedRuns& prepared, const std::vector<Job*>& jobs) {
    const auto labels = prepared.model.settings.labels;  // With any lag that was estimated.
    prepared.model.settings = jobs.front()->settings;
    prepared.model.settings.labels = labels;
    const Samples samples = comparison_samples(prepared);
    const Folds folds = comparison_folds(samples, comparison_);
    if (!folds.are_runs)
      throw InputError(
          "a comparison holds out whole runs, so each class must be in two at least. Add a run.");
    const double permuting_share = comparison_.compare.permutations > 0 ? 0.8 : 0;
    const auto studied_count =
        std::ranges::count_if(order_, [](const Job* job) { return job->candidate >= 0; });
    const auto fold_count = static_cast<int>(folds.list.size());
    for (Job* job : jobs) {
      for (int f = 0; f < fold_count; ++f) job->outcome.add_folds();
    }
    tbb::parallel_for(
        0, static_cast<int>(jobs.size()) * fold_count,
        [&](int i) {
          Job& job = *jobs[i / fold_count];
          const int f = i % fold_count;
          *job.outcome.mutable_folds(f) = score_fold(samples, folds.list[f], job.settings);
          if (f == 0 && job.candidate >= 0) illustrate(prepared, samples, folds.list[f], job);
          on_progress_("comparing",
                       (1 - permuting_share) / static_cast<double>(order_.size() * fold_count));
        },
        tbb::simple_partitioner());
    for (Job* job : jobs) {
      if (job->candidate < 0 || comparison_.compare.permutations == 0) continue;
      Settings settings = job->settings;
      settings.compare = comparison_.compare;
      *job->outcome.mutable_permutation() =
          permutation_test(samples, settings, comparison_.compare.permutations, [&](double share) {
            on_progress_("permuting", share * permuting_share / static_cast<double>(studied_count));
          });
    }
  }

  void illustrate(const PreparedRuns& prepared, const Samples& samples, const Fold& fold,
                  Job& job) const {
    const pb::FoldScore& score = job.outcome.folds(0);
    const std::string& name = candidates_[job.candidate].name;
    const auto fitted = fit_feature_map(samples, fold.train, job.settings);
    job.scalings =
        scale_to_plane(fitted.train_inputs, samples.classes_of(fold.train),
                       {job.settings, score.gamma(), score.c(), 1, {}}, prepared.model.classes);
    for (pb::Scaling& scaling : job.scalings) scaling.set_candidate(name);
    job.selection.set_name(name);
    job.selection.set_voxels(fitted.selected.size());
    job.selection.set_png(draw_selection(prepared, fitted.selected));
  }

  // Of the best candidates, and of the best with each way of selecting voxels.
  void keep_illustrations(pb::Participant& participant) {
    constexpr int kMostIllustrated = 24;
    std::vector<double> accuracies;
    for (const pb::Outcome& outcome : participant.outcomes())
      accuracies.push_back(accuracy_of(pooled(outcome.live_folds())));
    std::set<Assignments> selections;
    for (int rank = 0; const int i : ranked(accuracies)) {
      Job& job = job_for(candidates_[i].settings());
      if (job.candidate != i) continue;
      const bool is_good = rank++ < kMostIllustrated;
      if (selections.insert(candidates_[i].selection()).second || is_good)
        *participant.add_selections() = std::move(job.selection);
      if (is_good) participant.mutable_scalings()->Add(job.scalings.begin(), job.scalings.end());
    }
  }

  void gather(pb::Participant& participant) {
    for (int i = 0; i < std::ssize(candidates_); ++i) {
      const Job& job = job_for(candidates_[i].settings());
      pb::Outcome& outcome = *participant.add_outcomes() = job.outcome;
      *outcome.mutable_live_folds() = job_for(with({}, candidates_[i].live())).outcome.folds();
      if (outcome.folds_size() != defaults_->outcome.folds_size() ||
          outcome.live_folds_size() != outcome.folds_size())
        throw InputError("with {}, some run has no samples. Leave that run or value out.",
                         candidates_[i].name);
    }
    *participant.mutable_default_folds() = defaults_->outcome.folds();
  }

  std::vector<Candidate> candidates_;
  ProgressListener on_progress_;
  Settings comparison_;
  std::map<Assignments, Job> jobs_;
  std::vector<Job*> order_;
  const Job* defaults_;
};

}  // namespace

pb::Participant compare_candidates(const pb::Comparison& plan, const DataReader& read,
                                   const ProgressListener& on_progress) {
  return Comparison(plan, on_progress).run(read);
}

}  // namespace boldloop
