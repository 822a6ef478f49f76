#include "session/script/script_line.h"

#include <fmt/ranges.h>
#include <google/protobuf/wrappers.pb.h>

#include <map>

#include "base/json.h"

namespace boldloop {
namespace {

// A session has few names, and they come again and again.
const std::string& json_name(const std::string& name) {
  thread_local std::map<std::string, std::string> known;
  const auto [place, is_new] = known.try_emplace(name);
  if (is_new) {
    google::protobuf::StringValue value;
    value.set_value(name);
    place->second = to_json(value);
  }
  return place->second;
}

}  // namespace

std::string line_of(const pb::ScriptRequest& request) {
  if (!request.has_volume()) return body_to_json(request);
  // With cold caches, body_to_json() would take a quarter of all that a script adds to a volume.
  const pb::ScriptVolume& volume = request.volume();
  std::vector<std::string> probabilities;
  for (const auto& [name, value] : volume.probabilities())
    probabilities.push_back(fmt::format("{}:{}", json_name(name), value));
  return fmt::format(
      R"({{"type":"volume","volume":{},"time_s":{},"event":{},"target":{},"regions":[{}],)"
      R"("probabilities":{{{}}},{}{}"voxel_count":{},"calls":{},"is_replay":{}}})",
      volume.volume(), volume.time_s(), json_name(volume.event()), json_name(volume.target()),
      fmt::join(volume.regions(), ","), fmt::join(probabilities, ","),
      volume.has_value() ? fmt::format(R"("value":{},)", volume.value()) : "",
      volume.has_label_value() ? fmt::format(R"("label_value":{},)", volume.label_value()) : "",
      volume.voxel_count(), volume.calls(), volume.is_replay());
}

}  // namespace boldloop
