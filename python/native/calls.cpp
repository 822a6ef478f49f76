#include "python/native/calls.h"

#include "base/error.h"
#include "decode/model_file.h"
#include "decode/prediction.h"
#include "decode/readouts/voxels.h"
#include "library/inputs.h"
#include "library/model_maps.h"
#include "library/model_report.h"
#include "plugins/formats/stored_run.h"
#include "python/native/arguments.h"
#include "review/tables.h"
#include "volume/mask.h"

namespace boldloop {
namespace {

using Request = pb::LibraryRequest;

RunInfo space_of(const Model& model) {
  return {"the model", model.reference.volume.grid, 1, model.tr_s};
}

std::string_view bytes_of(const Eigen::ArrayXf& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

void hold(Model model, std::string name, Result& result) {
  result.reply.set_text(model_as_json(model));
  result.model = std::make_unique<HeldModel>(std::move(model), std::move(name));
}

// Without the runs and events.
TrainingSources masks_of(const Request& request, const ImageSource& first_run,
                         const Settings& settings) {
  const auto is_bare = [](const pb::LibraryImage& image) {
    return !image.shape().empty() && image.affine().empty();
  };
  std::optional<RunInfo> first;
  if (is_bare(request.mask()) || is_bare(request.roi()) ||
      std::ranges::any_of(request.tissues(), is_bare))
    first = first_run.open_run(settings)->info;
  const RunInfo* like = first ? &*first : nullptr;
  TrainingSources sources;
  if (request.has_mask()) sources.mask = source_of(request.mask(), like);
  if (request.has_roi()) sources.roi = source_of(request.roi(), like);
  if (request.has_anat()) sources.anat = source_of(request.anat(), nullptr);
  sources.tissues = sources_of(request.tissues(), like);
  sources.classes.assign(request.classes().begin(), request.classes().end());
  return sources;
}

// With no events, it makes only the reference.
void make_model(const Request& request, Result& result) {
  const Settings settings = with({}, user_settings(request));
  if (request.bold().empty()) throw InputError("there are no runs. Give at least one.");
  std::vector<ImageSource> runs = sources_of(request.bold(), nullptr);
  TrainingSources sources = masks_of(request, runs.front(), settings);
  Model model;
  if (request.call() == "train") {
    sources.runs = std::move(runs);
    for (const pb::LibraryEvents& events : request.events())
      sources.events.push_back(source_of(events));
    model = train_model(sources.read(settings), settings, [](auto, auto) {});
  } else {
    model = untrained_model(runs.front(), sources, settings);
  }
  const RunInfo space = space_of(model);
  place_regions(sources_of(request.regions(), &space), model);
  hold(std::move(model), "the model", result);
}

void read_scan(const Request& request, Result& result) {
  const auto run = open_stored_scan(request.path(), with({}, user_settings(request)));
  refuse_damage(*run);
  const RunInfo& info = run->info;
  std::string bytes;
  VoxelType type = VoxelType::kFloat32;
  for (int index = 0; index < info.volume_count; ++index) {
    const PackedVolume& volume = run->next();
    const bool is_plain = info.has_one_scaling && volume.slope == 1 && volume.intercept == 0;
    if (is_plain) type = volume.type;
    bytes.reserve(voxel_bytes(type) * info.grid.voxel_count() * info.volume_count);
    if (is_plain) {
      bytes += volume.bytes;
    } else {
      bytes += bytes_of(unpacked(volume).voxels);
    }
  }
  if (bytes.size() != voxel_bytes(type) * info.grid.voxel_count() * info.volume_count)
    throw InputError("{}: lacks some of its volumes. Export it again.", info.name);
  pb::LibraryImage& image = add_image(std::move(bytes), type, info.grid, info.volume_count, result);
  image.set_tr_s(info.tr_s);
  image.mutable_slice_times_s()->Assign(info.slice_times_s.begin(), info.slice_times_s.end());
}

void read_session(const Request& request, Result& result) {
  const History history = History::read(request.path());
  result.reply.set_participant(history.opening().participant());
  result.reply.set_day(history.day);
  result.reply.set_arm(history.blind().arm_name(history.opening().arm()));
  for (const RunHistory& run : history.runs) {
    pb::LibraryRun& tables = *result.reply.add_runs();
    *tables.mutable_summary() = history.blind().for_anyone(run.summary());
    tables.set_predictions(predictions_table(history, run));
    tables.set_motion(motion_table(history, run));
    tables.set_latency(latency_table(run));
    tables.set_events(to_tsv(run.events().value_or(Events{}), "value"));
  }
}

DecodingInputs inputs_of(const Request& request, const HeldModel& held) {
  const RunInfo space = space_of(held.model);
  Model model = held.model;
  if (!request.regions().empty()) place_regions(sources_of(request.regions(), &space), model);
  return {
      std::move(model), held.name,
      request.events().empty() ? EventsSource() : source_of(request.events(0)),
      user_settings(request),
      request.bold().empty() ? std::nullopt : std::optional(source_of(request.bold(0), &space))};
}

void save_model(const Request& request, const HeldModel& held, Result& /*result*/) {
  protect_scan(request.path());
  if (is_journal(request.path()))
    throw InputError("{}: is a session's journal. Choose another name.", request.path());
  write_file(request.path(), serialise(held.model), Audience::kOwner);
}

void give_maps(const Request& /*request*/, const HeldModel& held, Result& result) {
  const auto add = [&](const std::string& name, const Volume& map) {
    add_image(std::string(bytes_of(map.voxels)), VoxelType::kFloat32, map.grid, 1, result)
        .set_name(name);
  };
  for_each_map(held.model, add);
  add("mask", mask_image(held.model.mask, held.model.reference.volume.grid));
}

void give_table(const Request& request, const HeldModel& held, Result& result) {
  result.reply.set_text(decode_to_table(inputs_of(request, held)));
}

void give_cleaned(const Request& request, const HeldModel& held, Result& result) {
  const DecodingInputs inputs = inputs_of(request, held);
  Mask voxels;
  for (const Mask& mask : shared_masks(inputs.model)) voxels.append_range(mask);
  std::string rows;
  rows.reserve(voxels.size() * sizeof(float) * inputs.run->info.volume_count);
  decode_run(inputs, {.wants_voxels = true}, [&](const Decoder& decoder, Status status) {
    if (status != Status::kOk) return;
    rows += bytes_of(decoder.find<VoxelReadout>()->voxels());
    result.reply.add_volumes(decoder.frame().volume_index);
    result.reply.add_events(decoder.event_at(decoder.frame().volume_index));
  });
  add_array(std::move(rows), VoxelType::kFloat32, {std::ssize(voxels), result.reply.volumes_size()},
            result);
  add_array({reinterpret_cast<const char*>(voxels.data()), voxels.size() * sizeof(int)},
            VoxelType::kInt32, {std::ssize(voxels)}, result);
}

void start_run(const Request& request, const HeldModel& held, Result& result) {
  result.run = std::make_unique<HeldRun>(inputs_of(request, held),
                                         DecoderOptions{.wants_voxels = request.wants_voxels()});
}

VolumeView view_of(const pb::LibraryImage& image, HeldRun& run) {
  const RunInfo space = space_of(run.inputs.model);
  const ArrayImage array = array_of(image, &space);
  if (array.info.volume_count != 1)
    throw InputError("{}: has {} volumes. Push one at a time.", image.name(),
                     array.info.volume_count);
  VolumeView view = array.volume(0, run.room);
  if (!image.affine().empty()) view.grid = configured_grid(view.grid, run.inputs.settings);
  about(image.name(), [&] { run.decoder.check_protocol(view.grid, space.tr_s); });
  return view;
}

void push_volume(const Request& request, HeldRun& run, Result& result) {
  const int index =
      checked_volume_count(1.0 + (request.has_volume() ? request.volume() : run.next_volume)) - 1;
  if (index < run.next_volume)
    throw InputError("volume {} has passed, and the next is {}. Push them in order.", index,
                     run.next_volume);
  Stopwatch stopwatch;
  const VolumeView volume = request.bold().empty() ? VolumeView({}, VoxelType::kFloat32, {})
                                                   : view_of(request.bold(0), run);
  run.next_volume = index + 1;
  const Status status = run.decoder.decode(volume, index, stopwatch);
  pb::Prediction& prediction = *result.reply.mutable_prediction();
  prediction.set_volume(index);
  prediction.set_time_s(index * run.inputs.model.tr_s);
  prediction.set_status(std::string(name_of(status)));
  prediction.set_detail(std::string(advice_for(status)));
  describe_volume(run.decoder, status, prediction);
  result.reply.add_events(run.decoder.event_at(index));
  if (const auto* voxels = run.decoder.find<VoxelReadout>();
      voxels != nullptr && has_prediction(status))
    add_array(std::string(bytes_of(voxels->voxels())), VoxelType::kFloat32,
              {voxels->voxels().size()}, result);
}

}  // namespace

void carry_out(const Request& request, Result* subject, Result& result) {
  using OfModel = void (*)(const Request&, const HeldModel&, Result&);
  static const std::map<std::string, OfModel> of_model{{"save", save_model},
                                                       {"maps", give_maps},
                                                       {"decode", give_table},
                                                       {"clean", give_cleaned},
                                                       {"start", start_run}};
  const std::string& call = request.call();
  if (subject != nullptr && subject->run) {
    push_volume(request, *subject->run, result);
  } else if (subject != nullptr && subject->model) {
    of_model.at(call)(request, *subject->model, result);
  } else if (call == "load") {
    hold(read_model(request.path()), request.path(), result);
  } else if (call == "read") {
    read_scan(request, result);
  } else if (call == "session") {
    read_session(request, result);
  } else {
    make_model(request, result);
  }
}

}  // namespace boldloop
