#include "plugins/dicom_parser/frames.h"

#include <map>
#include <set>
#include <span>

#include "base/text.h"
#include "plugins/dicom_parser/image_kind.h"
#include "plugins/dicom_parser/tag_names.h"
#include "plugins/dicom_parser/vendors.h"
#include "plugins/formats/mosaic.h"
#include "plugins/formats/slice_finder.h"

namespace boldloop {
namespace {

// HHMMSS.FFFFFF
std::optional<double> seconds_since_midnight(const std::string& time) {
  const auto value = time.size() >= 6 ? parse_number(time) : std::nullopt;
  if (!value) return std::nullopt;
  return (3600 * std::floor(*value / 1e4)) + (60 * std::floor(std::fmod(*value, 1e4) / 100)) +
         std::fmod(*value, 100);
}

void read_time_of_day(const Tags& tags, Piece& piece) {
  const std::string stamp = tags.text(tag::kFrameDateTime);  // YYYYMMDD, the time, perhaps a zone.
  const std::string time = stamp.size() > 8 ? stamp.substr(8, stamp.find_first_of("+-") - 8)
                                            : tags.text(tag::kAcquisitionTime);
  const auto time_s = seconds_since_midnight(time);
  if (!time_s) return;
  piece.set_acquired_s(*time_s);
  piece.set_is_clock_coarse(!time.contains('.'));
  if (!piece.is_clock_coarse()) piece.add_slice_times_s(*time_s);
}

VoxelType voxel_type_of(const Tags& tags) {
  const bool is_signed = tags.binary<std::uint16_t>(tag::kIsSigned) != 0;
  switch (tags.binary<std::uint16_t>(tag::kBitsAllocated)) {
    case 8:
      return is_signed ? VoxelType::kInt8 : VoxelType::kUint8;
    case 16:
      return is_signed ? VoxelType::kInt16 : VoxelType::kUint16;
    case 32:
      return is_signed ? VoxelType::kInt32 : VoxelType::kUint32;
    default:
      throw InputError("its pixels are not 8, 16 or 32 bits wide. Export it again.");
  }
}

// Those above the stored bits may hold anything, and need not repeat the sign.
void drop_unused_bits(int stored_count, PackedVolume& image) {
  if (voxel_bytes(image.type) != 2 || stored_count < 1 || stored_count >= 16) return;
  const unsigned mask = (1U << stored_count) - 1,
                 sign = image.type == VoxelType::kInt16 ? 1U << (stored_count - 1) : 0;
  for (std::uint16_t& value :
       std::span(reinterpret_cast<std::uint16_t*>(image.bytes.data()), image.bytes.size() / 2))
    value = ((value & mask) ^ sign) - sign;
}

// One slice, or the first of a mosaic's.
Grid frame_grid(const Tags& tags, const SiemensHeader& siemens, int mosaic_slices) {
  const auto position = tags.numbers(tag::kPosition);
  const auto orientation = tags.numbers(tag::kOrientation);
  const auto spacing = tags.numbers(tag::kPixelSpacing);
  if (position.size() != 3 || orientation.size() != 6 || spacing.size() != 2) {
    throw InputError(
        "has no position, orientation or pixel spacing. Export it without removing them.");
  }
  const Eigen::Vector3d along_row(orientation.data()), down_column(orientation.data() + 3);
  Eigen::Vector3d normal = along_row.cross(down_column);
  if (mosaic_slices > 0 && normal.dot(siemens.slice_normal.value_or(normal)) < 0) normal = -normal;
  double step_mm = std::abs(tags.number(tag::kSliceSpacing));
  if (step_mm == 0) step_mm = tags.number(tag::kSliceThickness) * (1 + siemens.gap_share);
  if (step_mm == 0 && mosaic_slices == 0) step_mm = 1;  // The other slices' positions will tell.

  Eigen::Affine3d to_lps = Eigen::Affine3d::Identity();
  to_lps.affine() << along_row * spacing[1], down_column * spacing[0], normal * step_mm,
      Eigen::Vector3d(position.data());
  const int columns = tags.binary<std::uint16_t>(tag::kColumns);
  const int rows = tags.binary<std::uint16_t>(tag::kRows);
  const int side = std::max(1, mosaic_side(mosaic_slices));
  if (columns % side != 0 || rows % side != 0) {
    throw InputError("its mosaic does not divide into {} slices. Export it again.", mosaic_slices);
  }
  const Eigen::Array2i tile(columns / side, rows / side);
  // A mosaic's position is that of one large slice with the same centre.
  to_lps.translate(Eigen::Vector3d((columns - tile.x()) / 2.0, (rows - tile.y()) / 2.0, 0));
  return checked_grid({tile.x(), tile.y(), std::max(1, mosaic_slices)}, flip_lps_ras(to_lps));
}

Piece identify(const Tags& tags) {
  Piece piece;
  piece.set_series_number(tags.integer(tag::kSeriesNumber));
  piece.set_is_moco(is_moco(tags));
  piece.set_series(series_key(
      fmt::format("{} {} {}", tags.text(tag::kSeriesUid), piece.series_number(), piece.is_moco())));
  if (piece.series_number() > 0) {
    piece.set_series_label(series_key(fmt::format("{} {} {}", tags.text(tag::kStudyUid),
                                                  piece.series_number(), piece.is_moco())));
  }
  piece.set_vendor(std::string(vendor_of(tags)));
  piece.set_skip_reason(reason_to_skip(tags));
  return piece;
}

void describe_frame(const Tags& tags, const SiemensHeader& siemens, std::string_view pixels,
                    Piece& piece) {
  const bool is_mosaic = type_words(tags).contains("MOSAIC") ||
                         (siemens.mosaic_slices > 1 && tags.bytes(tag::kImageType).empty());
  if (is_mosaic && siemens.mosaic_slices == 0) {
    throw InputError(
        "is a mosaic without its slice count. Export it with Siemens' private tags kept.");
  }
  PackedVolume image{.grid = frame_grid(tags, siemens, is_mosaic ? siemens.mosaic_slices : 0),
                     .type = voxel_type_of(tags),
                     .slope = tags.number(tag::kRescaleSlope, 1),
                     .intercept = tags.number(tag::kRescaleIntercept),
                     .bytes = {}};
  if (!pixels.empty()) image.bytes = untile(pixels, image.grid.size, voxel_bytes(image.type));
  drop_unused_bits(tags.binary<std::uint16_t>(tag::kBitsStored), image);
  to_proto(std::move(image), *piece.mutable_image());
  piece.mutable_image()->set_tr_s(tags.number(tag::kRepetitionTime) / 1000);
  if (const int count = tags.integer(tag::kTemporalPositions); count > 1)  // 1 may be a filler.
    piece.mutable_image()->set_expected_count(count);
  piece.set_format(tags.integer(tag::kFrameCount) > 1 ? "enhanced DICOM" : "DICOM slices");
  piece.set_is_slice(!is_mosaic);
  piece.set_instance(tags.integer(tag::kInstanceNumber));
  piece.set_acquisition(tags.integer(tag::kAcquisitionNumber));
  piece.set_echo(tags.integer(tag::kEchoNumber));
  const auto effective_ms = tags.binary<double>(tag::kEffectiveEchoTime);
  piece.set_echo_time_ms(effective_ms > 0 ? effective_ms : tags.number(tag::kEchoTime));
  piece.set_may_have_more_echoes(true);
  read_time_of_day(tags, piece);
  if (piece.skip_reason() == kAnatomical) {
    piece.mutable_image()->set_tr_s(0);  // It is one volume, whatever its counters say.
    piece.clear_slice_times_s();
    // What is derived from a scan, such as a reformat, may keep that scan's count.
    if (!type_words(tags).contains("DERIVED"))
      piece.set_image_count(tags.integer(tag::kImagesInAcquisition));
    return;
  }
  apply_vendor_rules(tags, siemens, piece);
}

// What is no run must not stop the reading of a folder, even if it is unreadable.
void describe_if_of_use(const Tags& tags, const SiemensHeader& siemens, std::string_view pixels,
                        Piece& piece) {
  if (!is_of_use(piece.skip_reason())) return;
  try {
    describe_frame(tags, siemens, pixels, piece);
  } catch (const InputError&) {
    if (piece.skip_reason().empty()) throw;
    piece.clear_image();
  }
}

// A file of many frames holds whole volumes, so it tells its own slice count and frame order.
void number_frames(Pieces& pieces, const std::vector<Tags>& frames) {
  std::set<std::uint32_t> temporal_indices;
  for (const Tags& tags : frames)
    temporal_indices.insert(tags.binary<std::uint32_t>(tag::kTemporalIndex));
  std::optional<SliceFinder> finder;
  std::map<std::pair<unsigned, EchoKey>, std::set<double>> positions;
  bool has_repeats = false;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    Piece& piece = pieces[i];
    if (!is_of_a_run(piece)) continue;
    if (temporal_indices.size() > 1)
      piece.mutable_image()->set_index(frames[i].binary<std::uint32_t>(tag::kTemporalIndex) - 1);
    piece.set_instance(
        static_cast<int>(((std::max(1, piece.instance()) - 1) * pieces.size()) + i + 1));
    if (!finder) finder.emplace(piece);
    finder->locate(piece);
    if (!positions[{piece.image().index(), echo_of(piece)}].insert(piece.position_mm()).second)
      has_repeats = true;
  }
  std::size_t slice_count = 0;
  for (const auto& [volume, seen] : positions) slice_count = std::max(slice_count, seen.size());
  for (Piece& piece : pieces) {
    if (!is_of_a_run(piece) || piece.numbering() != Piece::SCANNER) continue;
    if (has_repeats || (temporal_indices.size() == 1 && may_not_count_volumes(piece))) {
      doubt_volume_number(piece);
    } else if (slice_count > 1) {  // Otherwise the file is one slice's time series.
      piece.set_slice_count(static_cast<int>(slice_count));
    }
  }
}

}  // namespace

std::size_t pixel_bytes(const Tags& file) {
  const double bytes = 1.0 * file.binary<std::uint16_t>(tag::kRows) *
                       file.binary<std::uint16_t>(tag::kColumns) *
                       std::max(1, file.integer(tag::kFrameCount)) *
                       static_cast<double>(voxel_bytes(voxel_type_of(file)));
  if (bytes > kMaxScanFileBytes) {
    throw InputError("claims more than the limit of {} MiB of pixels. Check its header.",
                     kMaxScanFileBytes >> 20);
  }
  return static_cast<std::size_t>(bytes);
}

Pieces describe_frames(const Tags& file, std::string_view pixels) {
  const auto shared = file.groups(tag::kSharedGroups);
  const Tags& common = shared.empty() ? file : shared.front();
  std::vector<Tags> frames = common.groups(tag::kFrameGroups);
  if (frames.empty()) frames.push_back(common);
  const Piece whole = identify(common);
  if (!is_of_use(whole.skip_reason())) return {whole};
  if (std::ssize(frames) != std::max(1, file.integer(tag::kFrameCount))) {
    if (!whole.skip_reason().empty()) return {whole};
    throw InputError(
        "does not give a position for each of its frames. Export it as enhanced or classic DICOM.");
  }

  const bool is_siemens = vendor_of(file) == kSiemens || type_words(file).contains("MOSAIC");
  const SiemensHeader siemens = is_siemens ? read_siemens_header(common) : SiemensHeader{};
  const std::size_t frame_bytes = pixels.size() / frames.size();
  Pieces pieces;
  for (const Tags& tags : frames) {
    const std::string_view frame = pixels.substr(pieces.size() * frame_bytes, frame_bytes);
    describe_if_of_use(tags, siemens, frame, pieces.emplace_back(identify(tags)));
  }
  if (pieces.size() > 1) number_frames(pieces, frames);
  return pieces;
}

}  // namespace boldloop
