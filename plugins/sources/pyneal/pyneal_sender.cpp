#include <google/protobuf/struct.pb.h>

#include "base/error.h"
#include "base/json.h"
#include "plugins/sources/pyneal/axes.h"
#include "plugins/sources/pyneal/pyneal_source.h"
#include "plugins/transport/zmq_socket.h"

namespace boldloop {
namespace {

// Pyneal's scanner sends the affine and the TR as strings.
std::string pyneal_header(int index, const PackedVolume& volume, double tr_s) {
  google::protobuf::ListValue affine;
  for (const auto& row : volume.grid.to_world.matrix().rowwise()) {
    auto& numbers = *affine.add_values()->mutable_list_value();
    for (const double number : row) numbers.add_values()->set_number_value(number);
  }
  google::protobuf::Struct header;
  auto& fields = *header.mutable_fields();
  fields["volIdx"].set_number_value(index);
  fields["dtype"].set_string_value(volume.type == VoxelType::kInt16 ? "int16" : "float32");
  for (const int count : volume.grid.size)
    fields["shape"].mutable_list_value()->add_values()->set_number_value(count);
  fields["affine"].set_string_value(to_json(affine));
  fields["TR"].set_string_value(fmt::format("{}", tr_s));
  return to_json(header);
}

class PynealSender final : public Sender {
 public:
  PynealSender(const std::string& url, SenderOptions options)
      : address_(parse_address(url, "pyneal")),
        options_(std::move(options)),
        zmq_(zmq::socket_type::pair, 1 << 16) {
    zmq_.connect(address_);
    zmq_.socket.send(zmq::str_buffer("hello from boldloop"));
    await_reply();
  }

  void send(int index, const PackedVolume& stored) override {
    if (stored.is_missing()) return;
    const PackedVolume volume = as_short_or_float(stored);
    const std::string header = pyneal_header(index, volume, options_.run.tr_s);
    zmq_.socket.send(zmq::buffer(header), zmq::send_flags::sndmore);
    // Its last axis runs fastest.
    zmq_.socket.send(zmq::buffer(pyneal::permuted(volume, pyneal::kReversed).bytes));
    if (!await_reply().starts_with("received"))
      throw InputError("the daemon refused volume {}. See its log.", index);
  }

 private:
  std::string await_reply() {
    zmq::message_t reply;
    if (!zmq_.receive(reply,
                      std::chrono::ceil<std::chrono::milliseconds>(from_s(options_.patience_s))))
      fail_unanswered(address_, options_.patience_s);
    return reply.to_string();
  }

  Address address_;
  SenderOptions options_;
  ZmqSocket zmq_;
};

}  // namespace

std::unique_ptr<Sender> open_pyneal_sender(const std::string& url, const SenderOptions& options) {
  return std::make_unique<PynealSender>(url, options);
}

}  // namespace boldloop
