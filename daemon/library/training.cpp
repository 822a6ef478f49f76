#include "library/training.h"

#include "base/error.h"
#include "base/text.h"
#include "preprocess/reference_finder.h"

namespace boldloop {

TrainingData TrainingSources::read(const Settings& settings) const {
  if (events.size() != 1 && events.size() != runs.size())
    throw InputError(
        "there are {} runs but {} sets of events. Give one for each run, in the same order, or one "
        "for all.",
        runs.size(), events.size());
  TrainingData data;
  Settings for_events = settings;
  for (const ImageSource& run : runs) {
    // Opened now for its TR, and handed on so that a folder is not read twice.
    auto opened = std::make_shared<std::unique_ptr<RunReader>>(run.open_run(settings));
    const RunInfo& info = (*opened)->info;
    RunPlace place{info.volume_count};
    if (events.size() == 1)
      place = {info.volume_count, static_cast<int>(data.runs.size()),
               static_cast<int>(runs.size())};
    data.events.push_back(
        events[events.size() == 1 ? 0 : data.runs.size()].read(info.tr_s, for_events, place));
    follow_own_starts(data.events.back(), for_events);
    data.runs.emplace_back(
        [opened, run, settings] { return *opened ? std::move(*opened) : run.open_run(settings); });
  }
  data.mask = mask.transform(&ImageSource::read_mask);
  data.roi = roi.transform(&ImageSource::read_mask);
  data.anat = anat.transform(&ImageSource::read_mask);
  for (const ImageSource& tissue : tissues) data.tissues.push_back(tissue.read_mask());
  for (const std::string& name : classes) data.classes.push_back(trim(name));
  return data;
}

Model untrained_model(const ImageSource& run, const TrainingSources& masks,
                      const Settings& settings) {
  refuse_offline(settings);
  const TrainingData data = masks.read(settings);
  const auto reader = run.open_run(settings);
  Model model =
      reference_model(find_reference(*reader, settings), reader->info.tr_s, data, settings);
  model.mask = place_training_masks(data, model, settings);
  return model;
}

void place_regions(const std::vector<ImageSource>& regions, Model& model) {
  model.reference.regions.clear();
  for (const ImageSource& region : regions)
    model.reference.regions.push_back(
        place_mask(region.read_mask(), model.reference, MaskUse::kRegion));
}

}  // namespace boldloop
