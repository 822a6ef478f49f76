#include "plugins/sources/murfi/murfi_source.h"

#include "base/bytes.h"
#include "plugins/formats/mosaic.h"
#include "plugins/sources/intake.h"
#include "plugins/sources/murfi/header.h"
#include "plugins/transport/tcp_server.h"

namespace boldloop {
namespace {

template <std::size_t kWidth>
std::string_view field_text(const std::array<char, kWidth>& field) {
  return ByteReader(std::string_view(field.data(), kWidth)).text(kWidth);
}

PackedVolume murfi_volume(const MurfiHeader& header) {
  using enum VoxelType;
  static const std::map<std::string_view, VoxelType> types{
      {"char", kInt8},     {"uchar", kUint8},     {"int16_t", kInt16},     {"uint16_t", kUint16},
      {"int32_t", kInt32}, {"uint32_t", kUint32}, {"float32_t", kFloat32}, {"float64_t", kFloat64}};
  if (!types.contains(field_text(header.data_type)))
    throw InputError("its data type is not a real number. Send magnitude images.");
  if (field_text(header.image_type).starts_with("2D"))
    throw InputError("it comes slice by slice, without their places. Send 3Dt volumes.");
  Eigen::Affine3d to_world = Eigen::Affine3d::Identity();
  to_world.affine() =
      Eigen::Matrix<float, 3, 4, Eigen::RowMajor>::Map(header.to_world_mm.data()).cast<double>();
  if (to_world.linear().isZero() || to_world.linear().isIdentity()) {  // Simulators leave it unset.
    to_world = Eigen::Scaling(header.spacing_mm[0], header.spacing_mm[1],
                              header.spacing_mm[2] + header.gap_mm);
  }
  return {
      .grid = checked_grid(Eigen::Array3i::Map(header.size.data()).cast<std::int64_t>(), to_world),
      .type = types.at(field_text(header.data_type)),
      .bytes = {}};
}

class MurfiParser final : public StreamParser {
 public:
  explicit MurfiParser(Intake& intake) : intake_(&intake) {}

  std::size_t take(std::string_view bytes, std::string& /*reply*/) override {
    constexpr std::size_t kPreHeaderBytes = 8;  // Two sizes, which some senders put first.
    const auto has_magic = [&](std::size_t at) {
      return bytes.substr(at, 4) == "ERTI" || bytes.substr(at, 4) == "SIMU";
    };
    if (bytes.size() < kPreHeaderBytes + 4) return 0;
    if (!has_magic(0) && !has_magic(kPreHeaderBytes))
      throw InputError("it does not begin with ERTI or SIMU. Check the sender's protocol.");
    ByteReader message(bytes.substr(has_magic(0) ? 0 : kPreHeaderBytes));
    if (message.remaining() < sizeof(MurfiHeader)) return 0;
    const auto header = message.read<MurfiHeader>();
    PackedVolume volume = murfi_volume(header);
    const Eigen::Array3i size = volume.grid.size;
    const int side = mosaic_side(size.z());
    const std::size_t pixel_bytes =
        volume.size_bytes() / size.z() * (header.is_mosaic != 0 ? side * side : size.z());
    if (message.remaining() < pixel_bytes) return 0;
    const std::string_view pixels = message.take(pixel_bytes);
    volume.bytes = header.is_mosaic != 0 ? untile(pixels, size, voxel_bytes(volume.type))
                                         : std::string(pixels);
    if (header.is_little_endian == 0) volume.swap_bytes();

    Piece piece;
    to_proto(std::move(volume), *piece.mutable_image());
    piece.mutable_image()->set_index(static_cast<unsigned>(header.volume_number) - 1);
    piece.mutable_image()->set_tr_s(((1.0 * header.tr_ms) + header.delay_ms) / 1000);
    piece.mutable_image()->set_expected_count(std::max(0, header.volume_count));
    piece.set_is_moco(header.is_moco != 0);
    piece.set_series(
        series_key(fmt::format("{} {}", field_text(header.series_uid), piece.is_moco())));
    piece.set_key_recurs(true);
    piece.set_format("MURFI vSend");
    if (field_text(header.scan_type) == "MPRAGE") {
      piece.clear_image();
      piece.set_skip_reason("it is an anatomical scan");
    }
    intake_->add(std::move(piece), Clock::now());
    return bytes.size() - message.remaining();
  }

 private:
  Intake* intake_;
};

class MurfiSource final : public Source {
 public:
  MurfiSource(const std::string& url, const SourceContext& context)
      : intake_(context),
        server_(
            parse_address(url, "murfi"), context.loop,
            [this] { return std::make_unique<MurfiParser>(intake_); },
            report_bad_messages(context.listener, "MURFI image")) {}

  [[nodiscard]] std::string url() const override { return server_.url(); }

 private:
  Intake intake_;
  TcpServer server_;
};

}  // namespace

std::unique_ptr<Source> open_murfi_source(const std::string& url, const SourceContext& context) {
  return std::make_unique<MurfiSource>(url, context);
}

}  // namespace boldloop
