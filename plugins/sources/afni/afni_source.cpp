#include "plugins/sources/afni/afni_source.h"

#include <regex>

#include "base/error.h"
#include "plugins/sources/afni/commands.h"
#include "plugins/sources/intake.h"
#include "plugins/transport/tcp_server.h"

namespace boldloop {
namespace {

// The text up to the first NUL, once that has come.
std::optional<std::string_view> afni_block(std::string_view bytes) {
  constexpr std::size_t kMaxBlockBytes = 32 << 10;
  const std::size_t end = bytes.substr(0, kMaxBlockBytes).find('\0');
  if (end != std::string_view::npos) return bytes.substr(0, end);
  if (bytes.size() >= kMaxBlockBytes)
    throw InputError("its commands pass the limit of 32 KiB. Check the sender's protocol.");
  return std::nullopt;
}

// A command block, then bare images until the end marker; then perhaps another run.
class AfniDataParser final : public StreamParser {
 public:
  explicit AfniDataParser(Intake& intake) : intake_(&intake) {}

  std::size_t take(std::string_view bytes, std::string& /*reply*/) override {
    if (run_) return take_image(bytes, *run_);
    const auto block = afni_block(bytes);
    if (!block) return 0;
    run_ = parse_afni_commands(*block);
    series_ = series_key(random_id());
    image_count_ = 0;
    return block->size() + 1;
  }

  void on_close() override {
    if (std::exchange(run_, std::nullopt)) intake_->finish(series_);
  }

 private:
  std::size_t take_image(std::string_view bytes, const AfniRun& run) {
    const int images_in_volume = std::max(1, static_cast<int>(run.slice_order.size()));
    const std::size_t size = run.volume.size_bytes() / images_in_volume;
    if (bytes.size() < size) return 0;
    if (bytes.starts_with(kAfniEndMarker)) {
      on_close();
      return size;
    }
    const int channel = static_cast<int>(image_count_ % run.channel_count);
    const auto place = image_count_++ / run.channel_count;
    PackedVolume image = run.volume;
    image.bytes = bytes.substr(0, size);
    if (run.is_big_endian) image.swap_bytes();
    Piece piece;
    if (!run.slice_order.empty()) {
      image.grid.size.z() = 1;
      image.grid.to_world.translate(
          Eigen::Vector3d(0, 0, run.slice_order[place % images_in_volume]));
      piece.set_is_slice(true);
      piece.set_slice_count(images_in_volume);
    }
    to_proto(std::move(image), *piece.mutable_image());
    piece.mutable_image()->set_index(place / images_in_volume);
    piece.mutable_image()->set_tr_s(run.tr_s);
    piece.mutable_image()->set_expected_count(std::max(0, run.volume_count));
    piece.set_series(series_);
    piece.set_format("AFNI real-time");
    piece.set_echo(channel + 1);
    piece.set_echo_count(run.channel_count);
    piece.set_echo_time_ms(run.echo_times_ms[channel]);
    intake_->add(std::move(piece), Clock::now());
    return size;
  }

  Intake* intake_;
  std::optional<AfniRun> run_;
  std::uint64_t series_ = 0;
  std::size_t image_count_ = 0;
};

// One string, which names the data channel.
class AfniControlParser final : public StreamParser {
 public:
  explicit AfniControlParser(std::function<void(int port)> open_channel)
      : open_channel_(std::move(open_channel)) {}

  std::size_t take(std::string_view bytes, std::string& /*reply*/) override {
    constexpr int kLowestPort = 1024, kHighestPort = 65'535;
    static const std::regex channel(R"(tcp:[^:\s]{0,253}:(\d{1,5})\s?)");
    const auto block = afni_block(bytes);
    if (!block) return 0;
    const std::string line(block->substr(0, block->find('\n')));
    if (block->find_first_not_of(" \r\n", line.size()) != std::string_view::npos) {
      throw InputError(
          "the control string names a program to run, which boldloop never does. Have the sender "
          "put its commands on the data channel.");
    }
    std::smatch parts;
    if (!std::regex_match(line, parts, channel) || std::stoi(parts[1]) < kLowestPort ||
        std::stoi(parts[1]) > kHighestPort) {
      throw InputError(
          "the data channel is not tcp:HOST:PORT with a port from {} up. Give the sender -host, so "
          "that it uses TCP.",
          kLowestPort);
    }
    open_channel_(std::stoi(parts[1]));
    return block->size() + 1;
  }

 private:
  std::function<void(int)> open_channel_;
};

class AfniSource final : public Source {
 public:
  AfniSource(const std::string& url, const SourceContext& context)
      : loop_(&context.loop),
        address_(parse_address(url, "afni")),
        intake_(context),
        on_problem_(report_bad_messages(context.listener, "AFNI stream")),
        control_(
            address_, *loop_,
            [this] {
              return std::make_unique<AfniControlParser>([this](int port) { open_channel(port); });
            },
            on_problem_) {}

  [[nodiscard]] std::string url() const override { return control_.url(); }

 private:
  // Only the port is the sender's to choose. The host stays the one that the operator gave.
  void open_channel(int port) {
    constexpr std::size_t kMaxChannels = 64;
    if (!channels_.contains(port) && channels_.size() == kMaxChannels) {
      throw InputError("it has named {} data ports already. Keep the sender to one.", kMaxChannels);
    }
    channels_.try_emplace(
        port, Address{address_.scheme, address_.host, port}, *loop_,
        [this] { return std::make_unique<AfniDataParser>(intake_); }, on_problem_);
  }

  boost::asio::io_context* loop_;
  Address address_;
  Intake intake_;
  std::function<void(std::string_view)> on_problem_;
  TcpServer control_;
  std::map<int, TcpServer> channels_;
};

}  // namespace

std::unique_ptr<Source> open_afni_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<AfniSource>(url, context);
}

}  // namespace boldloop
