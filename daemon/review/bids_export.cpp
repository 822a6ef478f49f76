#include "review/bids_export.h"

#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>

#include "base/error.h"
#include "base/json.h"
#include "base/settings_keys.h"
#include "base/text.h"
#include "review/tables.h"
#include "session/record/recorded_run.h"
#include "session/script/script_file.h"
#include "volume/nifti_writer.h"

namespace boldloop {
namespace {

std::string subject_of(const History& history) {
  std::string label = history.opening().participant();
  if (label.starts_with("sub-")) label.erase(0, 4);
  std::erase_if(label, [](unsigned char c) { return std::isalnum(c) == 0; });
  return "sub-" + (label.empty() ? "01" : label);
}

void write_private(const Path& path, std::string_view bytes) {
  write_file(path, bytes, Audience::kOwner);
}

using JsonObject = google::protobuf::Struct;

google::protobuf::Value& field(JsonObject& object, const std::string& name) {
  return (*object.mutable_fields())[name];
}

// A run that only matches itself, or nothing at all, may be of the next person in the scanner.
bool is_set_aside(const History& history, const RunHistory& run) {
  if (run.is_excluded || run.aligned_count == 0) return true;
  if (run.is_kept()) return false;
  return 2 * run.failed_count >= run.volume_count ||
         (std::cmp_equal(history.model_record(run.begin.model()).reference_of_run(), run.number) &&
          history.is_abandoned(run.begin.model()) &&
          std::ranges::any_of(history.runs, &RunHistory::is_kept));
}

bool is_set_aside(const History& history, unsigned model_number) {
  const pb::ModelRecord& record = history.model_record(history.original_of(model_number));
  const unsigned number = std::max(record.reference_of_run(), record.rebuilt_from_run());
  const auto uses_it = [&](const RunHistory& run) {
    return run.begin.model() == model_number && !is_set_aside(history, run);
  };
  return number > 0 && history.run(number) != nullptr &&
         is_set_aside(history, *history.run(number)) && std::ranges::none_of(history.runs, uses_it);
}

void describe_data_set(const Path& folder, const std::string& type) {
  create_directories(folder);
  const auto write_new = [&](const char* name, const std::string& text) {
    if (!exists(folder / name)) write_file(folder / name, text);
  };
  JsonObject description;
  field(description, "Name").set_string_value("Real-time fMRI neurofeedback");
  field(description, "BIDSVersion").set_string_value("1.8.0");
  field(description, "DatasetType").set_string_value(type);
  JsonObject& maker =
      *field(description, "GeneratedBy").mutable_list_value()->add_values()->mutable_struct_value();
  field(maker, "Name").set_string_value("boldloop");
  field(maker, "Version").set_string_value(BOLDLOOP_VERSION);
  write_new("dataset_description.json", to_json_file(description));
  write_new("README",
            "Neurofeedback sessions recorded by boldloop. Each run's predictions, feedback, motion "
            "and latency, with the "
            "models and settings that gave them, are in derivatives/boldloop. Volumes that never "
            "came are zeros.\n");
}

void write_bold(const RunHistory& run, const std::string& stem) {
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
  JsonObject sidecar;
  field(sidecar, "TaskName").set_string_value(run.begin.type());
  field(sidecar, "RepetitionTime").set_number_value(run.begin.tr_s());
  field(sidecar, "NumberOfVolumesDiscardedByUser").set_number_value(0);
  for (const double time_s : run.settings().run.slice_times_s)
    field(sidecar, "SliceTiming").mutable_list_value()->add_values()->set_number_value(time_s);
  write_private(stem + "_bold.json", to_json_file(sidecar));
}

void write_events(const RunHistory& run, const std::string& stem, const std::string& value_column) {
  auto events = run.events();
  if (!events) return;
  // None outlasts the run.
  for (Event& event : events->list)
    event.duration_s = std::min(
        event.duration_s, std::max(0.0, (run.volume_count * run.begin.tr_s()) - event.onset_s));
  write_private(stem + "_events.tsv", to_tsv(*events, value_column));
}

// One file each, since they need not share a grid: those that fit no run, or came after a stop.
void write_loose_volumes(const History& history, const Path& folder) {
  const auto write = [&](const Entry& entry, const std::string& name) {
    const PackedVolume volume = volume_of(entry);
    if (volume.is_missing()) return;
    create_directories(folder);
    NiftiWriter writer(folder / (name + ".nii.gz"), {name, volume.grid, 1, 0}, volume);
    writer.write(volume);
    writer.commit();
  };
  for (int number = 1; const auto& stray : history.strays)
    write(*stray,
          fmt::format("stray-{}_volume-{}", number++, stray->record.stray().volume().index()));
  for (const RunHistory& run : history.runs) {
    for (const Entry* entry : run.volumes()) {
      const pb::Prediction& answer = entry->record.volume().prediction();
      if (status_of(answer) == Status::kMismatch || status_of(answer) == Status::kStopped)
        write(*entry, fmt::format("run-{}_volume-{}", run.number, answer.volume()));
    }
  }
}

std::string shareable_settings(const History& history) {
  const auto& all = history.opening().settings();
  std::string text;
  for (const auto& [key, value] : shareable({all.begin(), all.end()}))
    text += fmt::format("{} = {}\n", key, value);
  return text;
}

void write_session(const History& history, const Path& raw, const Path& derived,
                   const std::string& prefix, bool wants_set_aside) {
  create_directories(raw / "func");
  create_directories(derived / "func");
  std::string scans = "filename\tplanned_run\toutcome\tmodel\tarm\n";
  for (const RunHistory& run : history.runs) {
    if (is_set_aside(history, run) != wants_set_aside) {
      if (!wants_set_aside)
        spdlog::warn(
            "{}: run {} is left out, since {}. --set-aside DIR writes it apart.", prefix,
            run.number,
            run.is_excluded ? "it was excluded" : "nothing shows that it is this participant's");
      continue;
    }
    const std::string name =
        fmt::format("func/{}_task-{}_run-{}", prefix, file_name_part(run.begin.type()), run.number);
    write_private(derived / (name + "_desc-predictions_timeseries.tsv"),
                  predictions_table(history, run));
    write_private(derived / (name + "_desc-motion_timeseries.tsv"), motion_table(history, run));
    write_private(derived / (name + "_desc-latency_timeseries.tsv"), latency_table(run));
    if (recorded_run(run)()->info.grid.voxel_count() == 0) continue;
    write_bold(run, raw / name);
    write_events(
        run, raw / name,
        settings_under(history.model(run.begin.model()).get(), run.startup->user).labels.target);
    if (const std::string& script = run.startup->opening.script(); !script.empty())
      write_private(derived / (name + "_script" + script_path(run.settings()).extension().string()),
                    script);
    scans += fmt::format("{}_bold.nii.gz\t{}\t{}\t{}\t{}\n", name, run.begin.planned_run(),
                         name_of(run.outcome()), run.begin.model(),
                         history.blind().arm_name(run.startup->opening.arm()));
  }
  write_private(raw / (prefix + "_scans.tsv"), scans);
  write_private(raw / (prefix + "_scans.json"), R"({
  "planned_run": {"Description": "The run's place in the plan, from 1; 0 outside it"},
  "outcome": {"Description": "complete, aborted, excluded or running"},
  "model": {"Description": "The number of the model that decoded it; 0 for none"},
  "arm": {"Description": "Whose signal was fed back: real, yoked, control or blinded"}
}
)");
  write_private(derived / (prefix + "_settings.toml"), shareable_settings(history));
  for (const auto& [number, model] : history.models) {
    if (is_set_aside(history, number) == wants_set_aside)
      write_private(derived / fmt::format("{}_model-{}.model", prefix, number),
                    model->payload->read());
  }
  if (wants_set_aside) write_loose_volumes(history, derived / "loose");
}

Path export_part(const History& history, const Path& root, bool wants_set_aside) {
  const std::string subject = subject_of(history), session = fmt::format("ses-{}", history.day);
  const Path derivatives = root / "derivatives" / "boldloop";
  Path raw = root / subject / session;
  const Path unfinished = root / ("." + subject + "_" + session);
  try {
    if (exists(raw))
      throw InputError("{}: already exists. Remove it, or export to another folder.", raw.string());
    describe_data_set(root, "raw");
    describe_data_set(derivatives, "derivative");
    write_session(history, unfinished, derivatives / subject / session, subject + "_" + session,
                  wants_set_aside);
    create_directories(raw.parent_path());
    rename(unfinished, raw);
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError("{}: cannot be written ({}). Choose a folder that is writable.", root.string(),
                     error.code().message());
  }
  return raw;
}

}  // namespace

Path export_session(const History& history, const Path& root) {
  return export_part(history, root, false);
}

Path export_set_aside(const History& history, const Path& root) {
  return export_part(history, root, true);
}

}  // namespace boldloop
