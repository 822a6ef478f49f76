#include "cli/shared/training_inputs.h"

#include <ranges>

#include "base/error.h"
#include "library/inputs.h"
#include "library/training.h"

namespace boldloop {
namespace {

struct RunFiles {
  std::string bold;
  std::vector<std::string> events;
};

std::vector<RunFiles> listed_runs(const TrainingInputs& inputs) {
  if (inputs.bold.empty())
    throw InputError("there are no runs. Give --bold and --events, or --bids.");
  if (inputs.bold.size() == 1) return {{inputs.bold[0], inputs.events}};
  const bool shares_events = inputs.events.size() == 1;
  if (!shares_events && (inputs.events.size() != inputs.bold.size() ||
                         std::ranges::any_of(inputs.events, holds_one_class))) {
    throw InputError(
        "there are {} runs but {} events files, or files of one class each. Give one entry for "
        "each run, in the same order: a file, a folder, or files joined by commas.",
        inputs.bold.size(), inputs.events.size());
  }
  std::vector<RunFiles> runs;
  runs.reserve(inputs.bold.size());
  for (const std::string& bold : inputs.bold)
    runs.push_back({bold, {inputs.events[shares_events ? 0 : runs.size()]}});
  return runs;
}

std::vector<RunFiles> bids_runs(BidsQuery query, const Settings& settings) {
  query.echo = settings.scanner.echo;
  std::vector<RunFiles> runs;
  for (const Path& bold : find_bids_runs(query)) {
    const auto events = inherited_files(bold, "events.tsv");
    if (events.empty())
      throw InputError("{}: has no events.tsv. Add one, or list the runs with --bold and --events.",
                       bold.string());

    runs.push_back({bold, {events.back()}});
  }
  return runs;
}

std::vector<RunFiles> runs_of(const TrainingInputs& inputs, const Settings& settings) {
  return inputs.bids.root.empty() ? listed_runs(inputs) : bids_runs(inputs.bids, settings);
}

// A BIDS data set's own scan serves, where a template is to be fitted.
Path anat_of(const TrainingInputs& inputs, const std::vector<RunFiles>& runs,
             const Settings& settings) {
  const bool fits_template = !settings.atlas.mask.empty() || !settings.atlas.regions.empty() ||
                             !settings.offline.normalise_mm.empty();
  if (!inputs.anat.empty() || inputs.bids.root.empty() || !fits_template) return inputs.anat;
  return find_bids_anat(runs.front().bold);
}

}  // namespace

std::vector<Path> TrainingInputs::run_files(const Settings& settings) const {
  return runs_of(*this, settings) | std::views::transform(&RunFiles::bold) |
         std::ranges::to<std::vector<Path>>();
}

std::vector<Path> TrainingInputs::files(const Settings& settings) const {
  const std::vector<RunFiles> runs = runs_of(*this, settings);
  std::vector<Path> paths{mask, roi, anat_of(*this, runs, settings)};
  paths.insert(paths.end(), tissues.begin(), tissues.end());
  for (const RunFiles& run : runs) {
    paths.emplace_back(run.bold);
    paths.insert(paths.end(), run.events.begin(), run.events.end());
  }
  std::erase(paths, Path());
  return paths;
}

void TrainingInputs::protect(const Settings& settings, const Path& output) const {
  for (const Path& path : files(settings)) protect_files(output, {path});
  protect_scan(output);
}

void TrainingInputs::add_options(const Command& command) {
  auto* runs =
      command->add_option("--bold", bold, "The runs: image files, or folders of scanner files")
          ->type_name("RUN");
  runs->needs(
      command
          ->add_option("--events", events, "Events for each run, in the same order, or one for all")
          ->type_name("FILE")
          ->needs(runs));
  auto* data_set =
      command->add_option("--bids", bids.root, "A BIDS data set, in place of those two")
          ->type_name("DIR")
          ->excludes(runs);
  data_set->needs(
      command->add_option("--participant", bids.participant, "Its participant")->needs(data_set));
  command->add_option("--task", bids.task, "Its task, if there are several")->excludes(runs);
  command->add_option("--session", bids.session, "Its session, likewise")->excludes(runs);
  command->add_option("--filter", bids.filters, "Parts that its runs' names must have")
      ->type_name("rec-moco,run-1")
      ->delimiter(',')
      ->excludes(runs);
  command->add_option("--mask", mask, "Voxels to choose from, on any grid (default: the brain)")
      ->type_name("IMAGE");
  command->add_option("--roi", roi, "The regions of the schemes rn, rf and rn*")
      ->type_name("IMAGE");
  command->add_option("--anat", anat, "An anatomical scan, through which atlas regions are placed")
      ->type_name("IMAGE");
  command
      ->add_option("--tissue", tissues, "Masks, as of white matter, whose means are regressed out")
      ->type_name("IMAGE");
  command->add_option("--classes", classes, "Trial types to tell apart (default: all but rest)")
      ->type_name("A,B")
      ->delimiter(',');
}

TrainingData TrainingInputs::read(const Settings& settings) const {
  const std::vector<RunFiles> runs = runs_of(*this, settings);
  const auto if_given = [](const Path& path) {
    return path.empty() ? std::nullopt : std::optional<ImageSource>(path);
  };
  TrainingSources sources{
      {}, {}, if_given(mask), if_given(roi), if_given(anat_of(*this, runs, settings)), {}, classes};
  for (const RunFiles& run : runs) {
    sources.runs.emplace_back(Path(run.bold));
    if (events.size() != 1 || sources.events.empty()) sources.events.push_back({run.events});
  }
  for (const Path tissue : tissues) sources.tissues.emplace_back(tissue);
  return sources.read(settings);
}

}  // namespace boldloop
