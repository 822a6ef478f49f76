#include "plugins/sources/pyneal/pyneal_source.h"

#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "plugins/sources/pyneal/axes.h"
#include "plugins/transport/zmq_server.h"

namespace boldloop {
namespace {

// Pyneal writes some numbers, and the whole affine, as strings.
// NOLINTNEXTLINE(misc-no-recursion): the JSON parser limits the depth.
std::vector<double> json_numbers(const google::protobuf::Value& value) {
  if (value.has_number_value()) return {value.number_value()};
  std::string text = value.string_value();
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  std::vector<double> numbers = numbers_in(text);
  for (const auto& item : value.list_value().values())
    std::ranges::copy(json_numbers(item), std::back_inserter(numbers));
  return numbers;
}

Arrival pyneal_arrival(const std::string& json, std::string voxels) {
  using enum VoxelType;
  constexpr std::size_t kMaxHeaderBytes = 1 << 16;
  static const std::map<std::string, VoxelType> types{
      {"uint8", kUint8},     {"int8", kInt8},      {"uint16", kUint16}, {"int16", kInt16},
      {"uint32", kUint32},   {"int32", kInt32},    {"uint64", kUint64}, {"int64", kInt64},
      {"float32", kFloat32}, {"float64", kFloat64}};
  google::protobuf::Struct header;
  parse_json(json.substr(0, kMaxHeaderBytes), header);
  auto& fields = *header.mutable_fields();
  const auto index = json_numbers(fields["volIdx"]), shape = json_numbers(fields["shape"]);
  const auto affine = json_numbers(fields["affine"]), trs = json_numbers(fields["TR"]);
  const auto type = types.find(fields["dtype"].string_value());
  if (index.size() != 1 || !(index[0] >= 0 && index[0] < kMaxRunVolumes) || shape.size() < 3 ||
      affine.size() != 16 || type == types.end()) {
    throw InputError("lacks a usable volIdx, shape, affine or dtype. Check the sender.");
  }
  // The last axis runs fastest, so this is the same image with its axes listed in reverse.
  Eigen::Affine3d to_world = Eigen::Affine3d::Identity();
  to_world.affine() = Eigen::Matrix<double, 3, 4, Eigen::RowMajor>::Map(affine.data());
  to_world.linear().rowwise().reverseInPlace();
  PackedVolume volume{
      .grid = checked_grid(
          Eigen::Array3d(shape.data()).reverse().min(1e9).max(0).cast<std::int64_t>(), to_world),
      .type = type->second,
      .bytes = std::move(voxels)};
  check_whole(volume);
  // Pyneal's own simulator, and its reader for Philips, send milliseconds.
  const double tr = trs.empty() ? 0 : trs[0];
  return {.run_id = "",
          .index = static_cast<int>(index[0]),
          .tr_s = tr > kMaxTrSeconds ? tr / 1000 : tr,
          .volume = std::move(volume),
          .time = {},
          .origin = "Pyneal"};
}

class PynealSource final : public Source {
 public:
  PynealSource(const std::string& url, const SourceContext& context)
      : listener_(&context.listener),
        slice_count_(static_cast<int>(context.settings.run.slice_times_s.size())),
        server_(zmq::socket_type::pair, parse_address(url, "pyneal"), kMaxMessageBytes,
                context.loop, [this](const auto& request) { take(request); }) {}

  [[nodiscard]] std::string url() const override { return server_.url(); }

 private:
  void take(const ZmqServer::Request& request) {
    const std::string first = request.frames.front().to_string();
    if (request.frames.size() == 1) {  // A sender's greeting, and so a new run.
      listener_->on_run_end(std::exchange(run_id_, "pyneal-" + random_id()), 0);
      server_.reply({}, first);
      return;
    }
    // The sender waits for an answer, whatever became of the volume.
    try {
      Arrival arrival = pyneal_arrival(first, request.frames[1].to_string());
      put_slices_last(arrival);
      const int index = arrival.index;
      arrival.run_id = run_id_;
      arrival.time = request.time;
      listener_->on_volume(std::move(arrival));
      server_.reply({}, fmt::format("received volIdx {}", index));
    } catch (const std::exception& error) {
      report_bad_messages(*listener_, "Pyneal volume")(error.what());
      server_.reply({}, fmt::format("refused: {}", error.what()));
    }
  }

  void put_slices_last(Arrival& arrival) const {
    const int axis =
        pyneal::slice_axis(pyneal::permuted(arrival.volume.grid, pyneal::kReversed), slice_count_);
    // Of the axes as they come, which is from Pyneal's last to its first.
    constexpr std::array<pyneal::AxisOrder, 3> kOrders{{{1, 0, 2}, {2, 0, 1}, {2, 1, 0}}};
    arrival.volume = pyneal::permuted(arrival.volume, kOrders.at(axis));
    if (axis == 2 || slice_count_ == 0 || arrival.index > 0) return;
    spdlog::warn(
        "Pyneal stores these slices from {}, whatever the scanner's order. Check that "
        "run.slice_times_s lists them so.",
        axis == 0 ? "left to right" : "back to front");
  }

  SourceListener* listener_;
  int slice_count_;  // 0 if no times are given.
  std::string run_id_ = "pyneal-" + random_id();
  ZmqServer server_;
};

}  // namespace

std::unique_ptr<Source> open_pyneal_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<PynealSource>(url, context);
}

}  // namespace boldloop
