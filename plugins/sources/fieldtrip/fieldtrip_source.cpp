#include "plugins/sources/fieldtrip/fieldtrip_source.h"

#include "base/bytes.h"
#include "plugins/sources/fieldtrip/protocol.h"
#include "plugins/transport/tcp_server.h"
#include "volume/nifti.h"

namespace boldloop {
namespace {

// ft_realtime_fmriproxy leaves it out. The buffer's own header has the true one.
std::string with_a_voxel_type(std::string nifti) {
  constexpr std::size_t kTypeAt = 70;
  if (nifti.size() >= kNiftiHeaderBytes && nifti[kTypeAt] == 0 && nifti[kTypeAt + 1] == 0)
    nifti[nifti[0] == 0 ? kTypeAt + 1 : kTypeAt] = static_cast<char>(VoxelType::kInt16);
  return nifti;
}

// The buffer outlasts connections, because some senders make one for each request.
class FieldTripBuffer {
 public:
  explicit FieldTripBuffer(SourceListener& listener) : listener_(&listener) {}

  // Returns the reply's payload, or nothing if the request cannot be met.
  std::optional<std::string> handle(std::uint16_t command, ByteReader payload, bool is_big_endian) {
    using namespace fieldtrip;
    const unsigned kind = command & 0xff00U, subject = command & 0xffU;
    if (command == kGet + kHeader && !run_id_.empty()) {
      return to_bytes(is_big_endian, like_.grid.voxel_count(), count_, 0,
                      static_cast<float>(1 / tr_s_), type_code_, 0);
    }
    if (kind == kFlush) return flush(subject) ? std::optional("") : std::nullopt;
    if (kind != kPut && kind != kPutQuietly) return std::nullopt;
    if (subject == kHeader) put_header(payload);
    if (subject == kData) put_data(payload, is_big_endian);
    return "";
  }

 private:
  void begin_run() {
    count_ = 0;
    run_id_ = "fieldtrip-" + random_id();
  }

  void end_run() { listener_->on_run_end(std::exchange(run_id_, ""), 0); }

  // Flushing the data keeps the header, and the next sample is number 0 again.
  bool flush(unsigned subject) {
    using namespace fieldtrip;
    if (run_id_.empty() || subject < kHeader || subject > kEvents) return false;
    if (subject != kEvents) end_run();
    if (subject == kData) begin_run();
    return true;
  }

  void put_header(ByteReader& payload) {
    end_run();
    const auto channel_count = payload.read<std::uint32_t>();
    payload.take(8);
    const auto rate_hz = payload.read<float>();
    type_code_ = payload.read<std::uint32_t>();
    payload.take(4);
    while (payload.remaining() > 0) {
      const auto kind = payload.read<std::uint32_t>();
      const std::string_view chunk = payload.take(payload.read<std::uint32_t>());
      if (kind != fieldtrip::kNiftiChunk) continue;
      const NiftiHeader header = parse_nifti_header(with_a_voxel_type(std::string(chunk)));
      if (std::cmp_not_equal(header.info.grid.voxel_count(), channel_count)) break;
      like_ = header.volume;
      tr_s_ = rate_hz > 0 ? std::round(1e5 / rate_hz) / 1e5 : header.info.tr_s;
      begin_run();
      return;
    }
    throw InputError(
        "the header has no NIfTI chunk that fits its {} channels. Send one, for the geometry.",
        channel_count);
  }

  void put_data(ByteReader& payload, bool is_big_endian) {
    if (run_id_.empty())
      throw InputError("data came before a header. Start the daemon before the run.");
    const auto channel_count = payload.read<std::uint32_t>();
    const auto sample_count = payload.read<std::uint32_t>();
    const auto type_code = payload.read<std::uint32_t>();
    payload.take(4);
    // The samples count even if they are unusable, so that later ones keep their numbers.
    const int first = count_;
    count_ += static_cast<int>(std::min<std::uint32_t>(sample_count, kMaxRunVolumes - count_));
    PackedVolume volume = like_;
    if (type_code < fieldtrip::kTypes.size()) volume.type = fieldtrip::kTypes.at(type_code);
    if (type_code != type_code_ || type_code >= fieldtrip::kTypes.size() ||
        std::cmp_not_equal(channel_count, volume.grid.voxel_count()) ||
        payload.remaining() != sample_count * volume.size_bytes()) {
      throw InputError("the data do not fit the header. Send whole volumes of its type.");
    }
    for (int index = first; index < count_; ++index) {
      Arrival arrival{.run_id = run_id_,
                      .index = index,
                      .tr_s = tr_s_,
                      .volume = volume,
                      .time = Clock::now(),
                      .origin = "FieldTrip buffer"};
      arrival.volume.bytes = payload.take(volume.size_bytes());
      if (is_big_endian) arrival.volume.swap_bytes();
      listener_->on_volume(std::move(arrival));
    }
  }

  SourceListener* listener_;
  std::string run_id_;  // Empty without a header.
  PackedVolume like_;
  std::uint32_t type_code_ = 0;
  double tr_s_ = 0;
  int count_ = 0;
};

class FieldTripParser final : public StreamParser {
 public:
  FieldTripParser(FieldTripBuffer& buffer, std::function<void(std::string_view)> on_problem)
      : buffer_(&buffer), on_problem_(std::move(on_problem)) {}

  std::size_t take(std::string_view bytes, std::string& reply) override {
    using namespace fieldtrip;
    if (bytes.size() < kPrefixBytes) return 0;
    const bool is_big_endian = bytes[0] == 0;
    ByteReader request(bytes, is_big_endian);
    const auto version = request.read<std::uint16_t>();
    const auto command = request.read<std::uint16_t>();
    const auto size = request.read<std::uint32_t>();
    if (version != kVersion || size > kMaxMessageBytes) {
      throw InputError(
          "a request is not of version 1, or passes the limit of {} MiB. Check the sender's "
          "protocol.",
          kMaxMessageBytes >> 20);
    }
    if (request.remaining() < size) return 0;
    std::optional<std::string> answer;
    try {
      answer =
          buffer_->handle(command, ByteReader(request.take(size), is_big_endian), is_big_endian);
    } catch (const InputError& error) {
      on_problem_(error.what());
    }
    if (const unsigned kind = command & 0xff00U; kind != kPutQuietly) {
      const std::string payload = answer.value_or("");
      reply += to_bytes(is_big_endian, kVersion,
                        static_cast<std::uint16_t>(kind + (answer ? kOk : kError)),
                        static_cast<std::uint32_t>(payload.size())) +
               payload;
    }
    return kPrefixBytes + size;
  }

 private:
  FieldTripBuffer* buffer_;
  std::function<void(std::string_view)> on_problem_;
};

class FieldTripSource final : public Source {
 public:
  FieldTripSource(const std::string& url, const SourceContext& context)
      : buffer_(context.listener),
        on_problem_(report_bad_messages(context.listener, "FieldTrip stream")),
        server_(
            parse_address(url, "fieldtrip"), context.loop,
            [this] { return std::make_unique<FieldTripParser>(buffer_, on_problem_); },
            on_problem_) {}

  [[nodiscard]] std::string url() const override { return server_.url(); }

 private:
  FieldTripBuffer buffer_;
  std::function<void(std::string_view)> on_problem_;
  TcpServer server_;
};

}  // namespace

std::unique_ptr<Source> open_fieldtrip_source(const std::string& url,
                                              const SourceContext& context) {
  return std::make_unique<FieldTripSource>(url, context);
}

}  // namespace boldloop
