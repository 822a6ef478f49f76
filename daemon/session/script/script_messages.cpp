#include "session/script/script_messages.h"

#include "base/text.h"
#include "decode/readouts/regions.h"
#include "decode/readouts/voxels.h"

namespace boldloop {

void describe_voxels(const Model& model, pb::ScriptRun& run) {
  const Grid& grid = model.reference.volume.grid;
  run.mutable_shape()->Assign(grid.size.begin(), grid.size.end());
  for (const Mask& mask : shared_masks(model)) {
    run.add_voxel_counts(mask.size());
    for (const int voxel : mask) run.add_voxel_indices(numpy_index(grid, voxel));
  }
}

ScriptMessage begin_message(const RunHistory& run, const Model& model, bool is_replay) {
  ScriptMessage message;
  pb::ScriptRun& begin = *message.request.mutable_begin();
  begin.set_run(run.number);
  begin.set_run_type(run.begin.type());
  begin.set_planned_run(run.begin.planned_run());
  begin.set_participant(run.startup->opening.participant());
  begin.set_day(run.startup->opening.day());
  begin.set_tr_s(run.begin.tr_s());
  describe_voxels(model, begin);
  begin.set_is_replay(is_replay);
  begin.set_calls(true);
  return message;
}

ScriptMessage volume_message(const Decoder& decoder, const pb::Prediction& prediction) {
  const Eigen::ArrayXf& voxels = decoder.find<VoxelReadout>()->voxels();
  ScriptMessage message{
      {}, {reinterpret_cast<const char*>(voxels.data()), voxels.size() * sizeof(float)}};
  pb::ScriptVolume& volume = *message.request.mutable_volume();
  volume.set_volume(prediction.volume());
  volume.set_time_s(prediction.time_s());
  volume.set_event(decoder.event_at(static_cast<int>(prediction.volume())));
  volume.set_target(prediction.target());
  for (int i = 0; i < prediction.regions_size(); ++i)
    volume.add_regions(decoder.find<RegionReadout>()->values()[i]);
  *volume.mutable_probabilities() = prediction.probabilities();
  if (prediction.has_value()) volume.set_value(prediction.value());
  if (prediction.has_label_value()) volume.set_label_value(prediction.label_value());
  volume.set_voxel_count(voxels.size());
  volume.set_calls(true);
  return message;
}

ScriptMessage end_message(bool is_replay) {
  ScriptMessage message;
  message.request.mutable_end()->set_calls(true);
  message.request.mutable_end()->set_is_replay(is_replay);
  return message;
}

void withhold_call(ScriptMessage& message) {
  pb::ScriptRequest& request = message.request;
  if (request.has_begin()) request.mutable_begin()->set_calls(false);
  if (request.has_volume()) request.mutable_volume()->set_calls(false);
  if (request.has_end()) request.mutable_end()->set_calls(false);
}

std::string gist_of(const std::string& error) {
  const std::string whole = trim(error);
  return whole.substr(whole.rfind('\n') + 1);
}

}  // namespace boldloop
