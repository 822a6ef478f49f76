#include "cli/shared/training_inputs.h"

#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/shared/inputs.h"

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
    spdlog::info("{} with {}", bold.filename().string(), events.back().filename().string());
    runs.push_back({bold, {events.back()}});
  }
  return runs;
}

}  // namespace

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
  data_set->needs(command->add_option("--task", bids.task, "Its task")->needs(data_set));
  command->add_option("--session", bids.session, "Its session, if there are several")
      ->needs(data_set);
  command->add_option("--mask", mask, "Voxels to choose from, on any grid (default: the brain)")
      ->type_name("IMAGE");
  command
      ->add_option("--tissue", tissues, "Masks, as of white matter, whose means are regressed out")
      ->type_name("IMAGE");
  command->add_option("--classes", classes, "Trial types to tell apart (default: all but rest)")
      ->type_name("A,B")
      ->delimiter(',');
}

TrainingData TrainingInputs::read(const Settings& settings, const Path& output) const {
  TrainingData data;
  protect_files(output, {mask});
  protect_files(output, tissues);
  for (const RunFiles& run : bids.root.empty() ? listed_runs(*this) : bids_runs(bids, settings)) {
    protect_files(output, {run.bold});
    protect_files(output, run.events);
    // Opened now for its TR, and handed on so that a folder is not read twice.
    auto opened = std::make_shared<std::unique_ptr<RunReader>>(open_run(run.bold, settings));
    data.events.push_back(read_events(run.events, (*opened)->info.tr_s, settings));
    data.runs.emplace_back([opened, path = run.bold, settings] {
      return *opened ? std::move(*opened) : open_run(path, settings);
    });
  }
  if (!mask.empty()) data.mask = read_mask(mask);
  for (const std::string& tissue : tissues) data.tissues.push_back(read_mask(tissue));
  for (const std::string& name : classes) data.classes.push_back(trim(name));
  return data;
}

}  // namespace boldloop
