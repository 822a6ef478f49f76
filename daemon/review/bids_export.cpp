#include "review/bids_export.h"

#include <fmt/ranges.h>

#include "base/error.h"
#include "base/settings_keys.h"
#include "base/text.h"
#include "review/tables.h"
#include "session/record/recorded_run.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

std::string subject_of(const History& history) {
  std::string label = history.opening.participant();
  if (label.starts_with("sub-")) label.erase(0, 4);
  std::erase_if(label, [](unsigned char c) { return std::isalnum(c) == 0; });
  return "sub-" + (label.empty() ? "01" : label);
}

void describe_data_set(const Path& folder, std::string_view type) {
  create_directories(folder);
  const auto write_new = [&](const char* name, const std::string& text) {
    if (!exists(folder / name)) write_file(folder / name, text);
  };
  write_new("dataset_description.json", fmt::format(R"({{
  "Name": "Real-time fMRI neurofeedback",
  "BIDSVersion": "1.8.0",
  "DatasetType": "{}",
  "GeneratedBy": [{{"Name": "boldloop", "Version": "{}"}}]
}}
)",
                                                    type, BOLDLOOP_VERSION));
  write_new("README",
            "Neurofeedback sessions recorded by boldloop. Each run's predictions, feedback, motion "
            "and latency, with the "
            "models and settings that gave them, are in derivatives/boldloop. Volumes that never "
            "came are zeros.\n");
}

void write_bold(const RunHistory& run, const std::string& stem, const Settings& settings) {
  const RunOpener open = recorded_run(run);
  const auto trial = open();
  const PackedVolume first = first_kept_volume(*trial, 0);
  bool has_one_scaling = true;
  for (const Entry* entry : run.volumes()) {
    const pb::Volume& header = entry->record.volume().volume();
    const PackedVolume scaling{.grid = {},
                               .type = static_cast<VoxelType>(header.voxel_type()),
                               .slope = header.slope(),
                               .intercept = header.intercept(),
                               .bytes = {}};
    has_one_scaling = has_one_scaling && (!entry->payload || scaling.is_scaled_like(first));
  }
  const auto reader = open();
  const PackedVolume like = has_one_scaling ? first : as_float(first);
  NiftiWriter writer(stem + "_bold.nii.gz", reader->info, like);
  for (int i = 0; i < reader->info.volume_count; ++i) {
    PackedVolume volume = reader->next();
    if (volume.is_missing() || (volume.grid.size != like.grid.size).any()) {
      volume.bytes.assign(like.bytes.size(), '\0');
    } else if (!has_one_scaling) {
      volume = as_float(volume);
    }
    writer.write(volume);
  }
  writer.commit();
  const auto& times_s = settings.run.slice_times_s;
  write_file(stem + "_bold.json",
             fmt::format("{{\n  \"TaskName\": \"{}\",\n  \"RepetitionTime\": {},\n{}  "
                         "\"NumberOfVolumesDiscardedByUser\": 0\n}}\n",
                         run.begin.type(), run.begin.tr_s(),
                         times_s.empty() ? ""
                                         : fmt::format("  \"SliceTiming\": [{}],\n",
                                                       fmt::join(times_s, ", "))));
}

void write_events(const RunHistory& run, const std::string& stem, const Settings& settings) {
  auto events = run.events(settings);
  if (!events) return;
  // A marker that nothing followed lasted until the run's end.
  for (Event& event : events->list)
    event.duration_s = std::min(
        event.duration_s, std::max(0.0, (run.volume_count * run.begin.tr_s()) - event.onset_s));
  write_file(stem + "_events.tsv", to_tsv(*events));
}

std::string shareable_settings(const History& history) {
  const auto& all = history.opening.settings();
  std::string text;
  for (const auto& [key, value] : shareable({all.begin(), all.end()}))
    text += fmt::format("{} = {}\n", key, value);
  return text;
}

void write_session(const History& history, const Path& raw, const Path& derived,
                   const std::string& prefix) {
  const Settings settings = with({}, history.user_settings());
  create_directories(raw / "func");
  create_directories(derived / "func");
  std::string scans = "filename\tplanned_run\toutcome\tmodel\n";
  for (const RunHistory& run : history.runs) {
    const std::string name =
        fmt::format("func/{}_task-{}_run-{}", prefix, file_name_part(run.begin.type()), run.number);
    write_file(derived / (name + "_desc-predictions_timeseries.tsv"),
               predictions_table(history, run));
    write_file(derived / (name + "_desc-motion_timeseries.tsv"), motion_table(run));
    write_file(derived / (name + "_desc-latency_timeseries.tsv"), latency_table(run, settings));
    if (recorded_run(run)()->info.grid.voxel_count() == 0) continue;
    write_bold(run, raw / name, settings);
    write_events(run, raw / name, settings);
    scans += fmt::format("{}_bold.nii.gz\t{}\t{}\t{}\n", name, run.begin.planned_run(),
                         run.summary(settings).outcome(), run.begin.model());
  }
  write_file(raw / (prefix + "_scans.tsv"), scans);
  write_file(raw / (prefix + "_scans.json"), R"({
  "planned_run": {"Description": "The run's place in the plan, from 1; 0 outside it"},
  "outcome": {"Description": "complete, aborted, excluded or running"},
  "model": {"Description": "The number of the model that decoded it; 0 for none"}
}
)");
  write_file(derived / (prefix + "_settings.toml"), shareable_settings(history));
  for (int number = 1; const auto& model : history.models)
    write_file(derived / fmt::format("{}_model-{}.model", prefix, number++),
               model->payload->read());
}

}  // namespace

Path export_session(const History& history, const Path& root) {
  const std::string subject = subject_of(history),
                    session = fmt::format("ses-{}", history.opening.day());
  const Path derivatives = root / "derivatives" / "boldloop";
  Path raw = root / subject / session;
  const Path unfinished = root / ("." + subject + "_" + session);
  try {
    if (exists(raw))
      throw InputError("{}: already exists. Remove it, or export to another folder.", raw.string());
    describe_data_set(root, "raw");
    describe_data_set(derivatives, "derivative");
    write_session(history, unfinished, derivatives / subject / session, subject + "_" + session);
    create_directories(raw.parent_path());
    rename(unfinished, raw);
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError("{}: cannot be written ({}). Choose a folder that is writable.", root.string(),
                     error.code().message());
  }
  return raw;
}

}  // namespace boldloop
