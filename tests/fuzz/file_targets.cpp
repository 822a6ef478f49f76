#include <gdcmDataSet.h>
#include <unistd.h>

#include <fstream>

#include "base/bytes.h"
#include "base/gzip.h"
#include "base/json.h"
#include "comparison/conclusion.h"
#include "comparison/plan.h"
#include "decode/decoder.h"
#include "decode/model_file.h"
#include "plugins/dicom_parser/frames.h"
#include "plugins/dicom_parser/tag_names.h"
#include "plugins/formats/series.h"
#include "plugins/formats/series_clock.h"
#include "plugins/formats/stored_run.h"
#include "plugins/transport/gate.h"
#include "proto/model.pb.h"
#include "review/pages/pages.h"
#include "review/report.h"
#include "session/record/plausible.h"
#include "session/setup/allocation.h"
#include "tests/fuzz/targets.h"

namespace boldloop {
namespace {

// In the working folder, and with none of write_file()'s waiting for the disk.
Path put(const Path& name, const std::string& bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

// The parts of the input are the files of these names, and the first is opened.
auto stored_run(const std::vector<Path>& names) {
  return [names](const std::string& bytes) {
    auto parts = parts_of(bytes);
    parts.resize(names.size());
    for (std::size_t i = 0; i < names.size(); ++i) put(names[i], parts[i]);
    const auto run = open_stored_run(names.front(), {});
    for (int i = 0; i < std::min(run->info.volume_count, 8); ++i) {
      if (const PackedVolume& volume = run->next(); !volume.is_missing()) unpacked(volume);
    }
  };
}

// GDCM's own parsing is not the project's, and has a process to itself. So each part is a bare list
// of elements.
void fuzz_dicom(const std::string& bytes) {
  std::optional<Series> series;
  for (const std::string& part : parts_of(bytes)) {
    gdcm::DataSet set;
    for (ByteReader elements(part); elements.remaining() > 0;) {
      const gdcm::Tag name(elements.read<std::uint32_t>());
      const std::string value(elements.take(elements.read<std::uint16_t>() & ~1U));
      gdcm::DataElement element(name);
      element.SetByteValue(value.data(), static_cast<std::uint32_t>(value.size()));
      // Sequences would be GDCM's to parse.
      if (name.GetGroup() >= 8 && name.GetGroup() < 0xfffe && name.GetGroup() != 0x5200)
        set.Replace(element);
    }
    const Tags tags(set);
    const std::string_view pixels = tags.bytes(tag::kPixelData);
    if (pixel_bytes(tags) == 0 || pixels.size() < pixel_bytes(tags)) continue;
    for (Piece& piece : describe_frames(tags, pixels.substr(0, pixel_bytes(tags)))) {
      if (!piece.has_image()) continue;
      if (!series) series.emplace(piece, 0);
      series->add(std::move(piece));
    }
  }
  if (!series) return;
  static_cast<void>(series->doubts());
  series->settle();
  SeriesClock clock;
  for (const auto& [index, pieces] : series->take_whole()) {
    unpacked(build_volume(pieces));
    clock.add(index, pieces);
    if (!clock.can_tell(0)) continue;
    clock.check(index, clock.tr_s());
    static_cast<void>(clock.remark(clock.tr_s()));
    slice_times_s(pieces, clock.tr_s());
  }
}

void fuzz_events(const std::string& bytes) {
  const Events events = read_events({put("face.txt", bytes)}, 2, {});
  for (const bool by_trial : {true, false})
    static_cast<void>(
        Schedule(events, class_names({&events, 1}), 2, {4, 5, by_trial}).has_regular_rest(0));
}

void fuzz_config(const std::string& bytes) {
  const auto parts = parts_of(bytes);
  Assignments assignments = read_config(put("study.toml", parts.front()));
  if (parts.size() > 1) assignments.insert(parse_assignment(parts[1]));
  if (parts.size() > 2) parse_factor(parts[2]);
  const Settings settings = with({}, assignments);
  if (!changes(settings, with({}, all_settings(settings))).empty())
    throw std::logic_error("settings changed on their way through text");
  plan_comparison(assignments);
}

// The checksum is put right, or nothing behind it would be reached.
void fuzz_model(const std::string& bytes) {
  pb::ModelFile file;
  if (!file.ParseFromString(bytes)) return;
  file.set_crc32(crc32_of(file.model()));
  const Model model = parse_model(file.SerializeAsString());
  Decoder decoder(model, model.settings, std::nullopt);
  Stopwatch stopwatch;
  for (int index = 0; index < 2; ++index)
    decoder.decode(pack(model.reference.volume), index, stopwatch);
}

void fuzz_journal(const std::string& bytes) {
  put("journal", bytes);
  History::read(".");
}

// A journal's records, as they are behind their checksums.
void fuzz_records(const std::string& bytes) {
  History history;
  for (const std::string& part : parts_of(bytes)) {
    const auto entry = std::make_shared<Entry>();
    if (entry->record.ParseFromString(part) && is_plausible(entry->record)) history.apply(entry);
  }
  static_cast<void>(history.next_planned_run() + history.next_model() + history.next_threshold());
  session_page(make_report({history}));
  history.forget_old_runs(history.runs.size());
}

void fuzz_keys(const std::string& bytes) {
  Settings settings;
  settings.network.allow = parts_of(bytes);
  settings.network.key = put("lab.key", settings.network.allow.back());
  settings.network.allow.pop_back();
  set_gate(settings);
}

}  // namespace

FuzzTargets file_targets() {
  return {{"nifti", stored_run({"run.nii", "run.json"})},
          {"analyze", stored_run({"run.hdr", "run.img"})},
          {"mgh", stored_run({"run.mgz"})},
          {"brik", stored_run({"run.HEAD", "run.BRIK"})},
          {"parrec", stored_run({"run.PAR", "run.REC"})},
          {"dicom", fuzz_dicom},
          {"events", fuzz_events},
          {"config", fuzz_config},
          {"model", fuzz_model},
          {"journal", fuzz_journal},
          {"records", fuzz_records},
          {"keys", fuzz_keys},
          {"allocation", [](const auto& bytes) { read_allocation(put("trial.sealed", bytes)); }},
          {"comparison", [](const auto& bytes) {
             comparison_page(conclude(read_comparison(put("study.json", bytes))));
           }}};
}

}  // namespace boldloop
