#include <fmt/ranges.h>

#include "base/error.h"
#include "plugins/sources/pyneal/axes.h"
#include "plugins/sources/pyneal/pyneal_source.h"
#include "plugins/transport/zmq_socket.h"

namespace boldloop {
namespace {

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
    const Eigen::Matrix4d affine = volume.grid.to_world.matrix();
    std::vector<std::string> rows;
    for (const auto& row : affine.rowwise())
      rows.push_back(fmt::format("[{}, {}, {}, {}]", row[0], row[1], row[2], row[3]));
    const std::string header = fmt::format(
        R"({{"volIdx": {}, "dtype": "{}", "shape": [{}], "affine": "[{}]", "TR": "{}"}})", index,
        volume.type == VoxelType::kInt16 ? "int16" : "float32", fmt::join(volume.grid.size, ", "),
        fmt::join(rows, ", "), options_.run.tr_s);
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
