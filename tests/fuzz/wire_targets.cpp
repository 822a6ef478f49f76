#include "base/error.h"
#include "base/json.h"
#include "console/access.h"
#include "plugins/registry/registry.h"
#include "plugins/sources/folder/likely_names.h"
#include "plugins/transport/asio.h"
#include "plugins/transport/zmq_socket.h"
#include "session/live/session.h"
#include "tests/fuzz/targets.h"

namespace boldloop {
namespace {

using boost::asio::ip::tcp;

// Always the same, since closed connections would soon have used up all others. The one below is
// free too.
int own_port() {
  return std::stoi(std::getenv("BOLDLOOP_FUZZ_PORT"));  // NOLINT(concurrency-mt-unsafe)
}

std::string own_url(std::string_view scheme) {
  return fmt::format("{}://127.0.0.1:{}", scheme, own_port());
}

[[noreturn]] void fail(std::string_view cause) {
  fmt::print(stderr, "{}\n", cause);
  std::abort();
}

// Uses a volume as a session would, and is far quicker to set up.
struct Unpacker final : SourceListener {
  void on_volume(Arrival arrival) override {
    if (arrival.index < 0 || arrival.index >= kMaxRunVolumes || arrival.expected_count < 0)
      fail("a source broke its contract");
    check_run_id(arrival.run_id);
    check_whole(arrival.volume);
    unpacked(arrival.volume);
    arrival.acknowledge("ok", "");
  }
  void on_run_end(const std::string& /*run_id*/, int /*volume_count*/) override {}
  // Sources pass any exception on as a notice, but only the project's own messages are sentences.
  void on_notice(NoticeKind /*kind*/, std::string_view detail) override {
    if (!detail.ends_with('.')) fail(detail);
  }
};

struct Room {
  boost::asio::io_context loop;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{
      loop.get_executor()};
  Unpacker unpacker;

  // With a model, and markers for its schedule. fuzz.py writes the config.
  Session session() {
    static const Study study(read_config("../room.toml"), nullptr);
    return {study, {[this](auto job) { post(loop, std::move(job)); }}};
  }

  std::unique_ptr<Source> source(const std::string& scheme, SourceListener& listener) {
    return open_source(own_url(scheme), {loop, listener, {}});
  }

  // Returns once the daemon has closed the connection.
  void send(int port, const std::string& bytes) {
    tcp::socket socket(loop);
    socket.connect({boost::asio::ip::address_v4::loopback(), static_cast<std::uint16_t>(port)});
    socket.non_blocking(true);
    boost::system::error_code error;
    for (std::string_view rest = bytes;
         !rest.empty() && (!error || error == boost::asio::error::would_block); loop.poll())
      rest.remove_prefix(socket.write_some(boost::asio::buffer(rest), error));
    static_cast<void>(socket.shutdown(tcp::socket::shutdown_send, error).value());
    std::array<char, 4096> reply{};
    do {
      loop.poll();
      socket.read_some(boost::asio::buffer(reply), error);
    } while (!error || error == boost::asio::error::would_block);
  }
};

// Nothing that a peer sends may leave the loop, not even as an InputError.
auto in_a_room(const std::function<void(Room&, const std::string&)>& work) {
  return [work](const std::string& bytes) {
    try {
      Room room;
      work(room, bytes);

    } catch (const InputError& error) {
      fail(error.what());
    }
  };
}

auto tcp_source(const std::string& scheme) {
  return in_a_room([scheme](Room& room, const std::string& bytes) {
    const auto source = room.source(scheme, room.unpacker);
    room.send(own_port(), bytes);
  });
}

void fuzz_afni(Room& room, const std::string& bytes) {
  const auto source = room.source("afni", room.unpacker);
  const int port = own_port() - 1;

  room.send(own_port(), fmt::format("tcp:localhost:{}", port) + '\0');
  room.send(port, bytes);
}

// Each message has so many parts of the input as its frames, and gets one reply.
auto zmq_source(const std::string& scheme, zmq::socket_type type, std::size_t frames_each) {
  return in_a_room([=](Room& room, const std::string& bytes) {
    const auto source = room.source(scheme, room.unpacker);
    ZmqSocket peer(type, kMaxMessageBytes);
    peer.connect(parse_address(source->url(), scheme));
    const auto frames = parts_of(bytes);
    for (std::size_t i = 1; i <= frames.size(); ++i) {
      const bool is_last = i % frames_each == 0 || i == frames.size();
      peer.socket.send(zmq::buffer(frames[i - 1]),
                       is_last ? zmq::send_flags::none : zmq::send_flags::sndmore);
      for (zmq::message_t reply; is_last && !peer.receive(reply, {}); std::this_thread::yield())
        room.loop.poll();
    }
  });
}

// Any grid and voxels that a source lets through.
void fuzz_volumes(Room& room, const std::string& bytes) {
  Session session = room.session();
  session.start();
  for (const std::string& part : parts_of(bytes)) {
    pb::Volume message;
    PackedVolume volume;
    try {
      if (message.ParseFromString(part)) volume = take_volume(message);
    } catch (const InputError&) {
      continue;
    }
    if (!volume.is_missing())
      session.on_volume(
          {"run", static_cast<int>(message.index() % 8), message.tr_s(), volume, Clock::now()});
  }
  session.on_run_end("run", 0);
}

// The operator's requests, volumes and runs' ends in any order, and then a stimulus program's
// bytes.
void fuzz_session(Room& room, const std::string& bytes) {
  auto parts = parts_of(bytes);
  const std::string stream = parts.back();
  parts.pop_back();
  Session session = room.session();
  session.start();
  const Model& model =
      session.study().first_model.value();  // NOLINT(bugprone-unchecked-optional-access)
  for (const std::string& part : parts) {
    if (pb::ControlRequest request; part.size() > 2) {
      if (request.ParseFromString(part) && action_of(request) != Action::kLoad)
        session.answer(request, true);
    } else if (part.size() == 2) {
      session.on_volume({std::to_string(part[0] & 3), part[1] & 127, model.tr_s,
                         pack(model.reference.volume), Clock::now()});
    } else if (part.size() == 1) {
      session.on_run_end(std::to_string(part[0] & 3), 0);
    }
  }
  const auto sink =
      open_sink(own_url(stream.starts_with('{') ? "tcp" : "pyneal"),
                {room.loop, [&](const auto& request) { return session.answer(request, false); }});
  room.send(own_port(), stream);
}

void fuzz_names(const std::string& bytes) {
  auto parts = parts_of(bytes);
  parts.resize(5);
  likely_next_names(parts[0]);
  pb::Feedback message;
  parse_body(parts[1], message);
  static_cast<void>(Access({"http", "127.0.0.1", 0}, "../token")
                        .refusal({parts[2], parts[2], parts[3], parts[3], "127.0.0.1"}));
  parse_address(parts[4], "zmq");
}

}  // namespace

FuzzTargets wire_targets() {
  return {{"afni", in_a_room(fuzz_afni)},
          {"fieldtrip", tcp_source("fieldtrip")},
          {"murfi", tcp_source("murfi")},
          {"pyneal", zmq_source("pyneal", zmq::socket_type::pair, 2)},
          {"zmq", zmq_source("zmq", zmq::socket_type::dealer, 1)},
          {"volumes", in_a_room(fuzz_volumes)},
          {"session", in_a_room(fuzz_session)},
          {"names", fuzz_names}};
}

}  // namespace boldloop
