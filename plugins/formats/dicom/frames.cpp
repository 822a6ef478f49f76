#include "plugins/formats/dicom/frames.h"

#include <boost/algorithm/string.hpp>
#include <map>
#include <set>

#include "base/text.h"
#include "plugins/formats/dicom/siemens.h"
#include "plugins/formats/dicom/tag_names.h"
#include "plugins/formats/mosaic.h"

namespace boldloop {
namespace {

constexpr std::string_view kSiemens = "Siemens", kGe = "GE", kPhilips = "Philips";

// From a fixed list, so that no text from the header gets out.
std::string_view vendor_of(const Tags& tags) {
  const std::string manufacturer = tags.text(tag::kManufacturer);
  for (const std::string_view vendor : std::initializer_list<std::string_view>{
           kSiemens, kGe, kPhilips, "Canon", "Toshiba", "UIH", "Hitachi", "Fujifilm", "Bruker"}) {
    if (boost::istarts_with(manufacturer, vendor) && !boost::istarts_with(manufacturer, "generic"))
      return vendor;
  }
  return "";
}

std::set<std::string> type_words(const Tags& tags) {
  std::set<std::string> words;
  const bool is_frame = !tags.bytes(tag::kFrameType).empty();
  for (const auto source : {is_frame ? tag::kFrameType : tag::kImageType, tag::kComplexComponent}) {
    for (const std::string& word : tags.words(source)) words.insert(word);
  }
  if (vendor_of(tags) == kSiemens) {
    for (const std::string& word : tags.words(tag::kSiemensXaImageType)) words.insert(word);
  }
  return words;
}

bool is_moco(const Tags& tags) {
  return type_words(tags).contains("MOCO") ||
         boost::icontains(tags.text(tag::kSeriesDescription), "MoCoSeries");
}

// HHMMSS.FFFFFF
std::optional<double> seconds_since_midnight(const std::string& time) {
  const auto value = time.size() >= 6 ? parse_number(time) : std::nullopt;
  if (!value) return std::nullopt;
  return (3600 * std::floor(*value / 1e4)) + (60 * std::floor(std::fmod(*value, 1e4) / 100)) +
         std::fmod(*value, 100);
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

// A Siemens file of one volume. With several echoes the instance number counts those too.
int siemens_volume_number(const Tags& tags, const Piece& piece) {
  const bool counts_volumes = piece.echo() <= 1 && piece.echo_count() <= 1;
  return piece.acquisition() > 1 || !counts_volumes ? piece.acquisition()
                                                    : tags.integer(tag::kInstanceNumber, 1);
}

// These four give the volume's number from 1, or 0 if the header does not.

int apply_siemens_rules(const Tags& tags, const SiemensHeader& header, Piece& piece) {
  constexpr int kXaSeriesStep = 1000;
  const bool is_enhanced = tags.integer(tag::kFrameCount) > 1;
  piece.set_echo_count(header.echo_count);
  if (header.volume_count > 0) piece.mutable_image()->set_expected_count(header.volume_count);
  const int temporal = static_cast<int>(tags.binary<std::uint32_t>(tag::kTemporalIndex));
  if (!piece.is_slice()) {
    piece.set_format("mosaic");
    piece.mutable_slice_times_s()->Assign(header.slice_times_s.begin(), header.slice_times_s.end());
    return siemens_volume_number(tags, piece);
  }
  if (is_enhanced) return temporal > 1 ? temporal : siemens_volume_number(tags, piece);
  if (tags.text(tag::kAcquisitionType) != "3D") piece.set_slice_count(header.slice_count);
  const int number =
      std::max({temporal, tags.integer(tag::kTemporalIdentifier), piece.acquisition()});
  if (!boost::contains(tags.text(tag::kSoftware), "XA")) return number;
  // XA gives each volume of such an export the next series number: 5001, 5002, ... for series 5.
  const int series = piece.series_number();
  const int volume = number <= 1 && series > kXaSeriesStep ? series % kXaSeriesStep : number;
  piece.set_series_family(series_key(
      fmt::format("{} {} {}", tags.text(tag::kStudyUid), series - volume, piece.is_moco())));
  return volume;
}

int apply_standard_rules(const Tags& tags) {
  const int temporal = static_cast<int>(tags.binary<std::uint32_t>(tag::kTemporalIndex));
  return temporal > 0 ? temporal : tags.integer(tag::kTemporalIdentifier);
}

int apply_ge_rules(const Tags& tags, Piece& piece) {
  pb::Volume& image = *piece.mutable_image();
  image.set_tr_s(image.tr_s() + std::max(0.0F, tags.binary<float>(tag::kGeGroupDelay)));
  piece.set_echo_count(tags.binary<std::int16_t>(tag::kGeEchoCount));
  const int slice_count = tags.binary<std::int16_t>(tag::kGeSliceCount);
  piece.set_slice_count(slice_count > 0 ? slice_count : tags.integer(tag::kImagesInAcquisition));
  // Its acquisition time is the series' start.
  piece.clear_acquired_s();
  piece.clear_slice_times_s();
  piece.add_slice_times_s(tags.number(tag::kGeSliceTimer, tags.number(tag::kTriggerTime) / 1000));
  const int number = apply_standard_rules(tags);
  if (number > 0 || piece.slice_count() <= 0 || piece.instance() <= 0) return number;
  return ((piece.instance() - 1) / piece.slice_count() / std::max(1, piece.echo_count())) + 1;
}

int apply_philips_rules(const Tags& tags, Piece& piece) {
  pb::Volume& image = *piece.mutable_image();
  piece.set_slice_count(tags.binary<std::int32_t>(tag::kPhilipsSliceCount));
  piece.set_echo_count(tags.binary<std::int32_t>(tag::kPhilipsEchoCount));
  // The displayed value is rescaled for each series; this one is proportional to the signal.
  if (const double scale = tags.binary<float>(tag::kPhilipsScaleSlope);
      scale > 0 && image.slope() != 0) {
    image.set_intercept(image.intercept() / (image.slope() * scale));
    image.set_slope(1 / scale);
  }
  return apply_standard_rules(tags);
}

Piece identify(const Tags& tags) {
  Piece piece;
  piece.set_series_number(tags.integer(tag::kSeriesNumber));
  piece.set_is_moco(is_moco(tags));
  piece.set_series(series_key(
      fmt::format("{} {} {}", tags.text(tag::kSeriesUid), piece.series_number(), piece.is_moco())));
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
  piece.mutable_image()->set_expected_count(std::max(0, tags.integer(tag::kTemporalPositions)));
  piece.set_format(tags.integer(tag::kFrameCount) > 1 ? "enhanced DICOM" : "DICOM slices");
  piece.set_is_slice(!is_mosaic);
  piece.set_instance(tags.integer(tag::kInstanceNumber));
  piece.set_acquisition(tags.integer(tag::kAcquisitionNumber));
  piece.set_echo(tags.integer(tag::kEchoNumber));
  const auto effective_ms = tags.binary<double>(tag::kEffectiveEchoTime);
  piece.set_echo_time_ms(effective_ms > 0 ? effective_ms : tags.number(tag::kEchoTime));
  piece.set_may_have_more_echoes(true);
  const std::string stamp = tags.text(tag::kFrameDateTime);  // YYYYMMDD, the time, perhaps a zone.
  if (const auto time_s =
          seconds_since_midnight(stamp.size() > 8 ? stamp.substr(8, stamp.find_first_of("+-") - 8)
                                                  : tags.text(tag::kAcquisitionTime))) {
    piece.set_acquired_s(*time_s);
    piece.add_slice_times_s(*time_s);
  }

  int number = apply_standard_rules(tags);
  if (is_mosaic || piece.vendor() == kSiemens) number = apply_siemens_rules(tags, siemens, piece);
  if (piece.vendor() == kGe) number = apply_ge_rules(tags, piece);
  if (piece.vendor() == kPhilips) number = apply_philips_rules(tags, piece);
  piece.set_numbering(number > 0 ? Piece::SCANNER : Piece::INSTANCE);
  piece.mutable_image()->set_index(std::max(0, number - 1));
  piece.mutable_image()->set_tr_s(std::round(piece.image().tr_s() * 1e5) / 1e5);
}

// A file of many frames holds whole volumes, so it tells its own slice count and frame order.
void number_frames(Pieces& pieces, const std::vector<Tags>& frames) {
  std::map<std::tuple<unsigned, int, double>, int> slice_counts;
  std::set<std::uint32_t> temporal_indices;
  for (const Tags& tags : frames)
    temporal_indices.insert(tags.binary<std::uint32_t>(tag::kTemporalIndex));
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    Piece& piece = pieces[i];
    if (!piece.has_image()) continue;
    if (temporal_indices.size() > 1)
      piece.mutable_image()->set_index(frames[i].binary<std::uint32_t>(tag::kTemporalIndex) - 1);
    piece.set_instance(
        static_cast<int>(((std::max(1, piece.instance()) - 1) * pieces.size()) + i + 1));
    ++slice_counts[{piece.image().index(), piece.echo(), piece.echo_time_ms()}];
  }
  int slice_count = 0;
  for (const auto& [volume, count] : slice_counts) slice_count = std::max(slice_count, count);
  for (Piece& piece : pieces) {
    // With one frame to a volume, the file is one slice's time series.
    if (piece.numbering() == Piece::SCANNER && slice_count > 1) piece.set_slice_count(slice_count);
  }
}

}  // namespace

bool is_mr_image(const Tags& tags) {
  const std::string mr = "1.2.840.10008.5.1.4.1.1.4";  // Classic; then enhanced, and converted.
  const std::string sop_class = tags.text(tag::kSopClass);
  return (sop_class.empty() || sop_class == mr || sop_class == mr + ".1" ||
          sop_class == mr + ".4") &&
         tags.binary<std::uint16_t>(tag::kSamplesPerPixel) <= 1;
}

std::string reason_to_skip(const Tags& tags) {
  const std::string description = boost::to_lower_copy(tags.text(tag::kSeriesDescription));
  const std::set<std::string> type = type_words(tags);
  const auto is_of_type = [&](std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return type.contains(word); });
  };
  if (!is_mr_image(tags)) return "it is not an MR image";
  const bool is_echo_planar = boost::contains(tags.text(tag::kScanningSequence), "EP") ||
                              is_of_type({"MOSAIC", "FMRI", "EPI"}) ||
                              tags.integer(tag::kTemporalPositions) > 1;
  // A task may be called a localiser too, so the name alone does not decide.
  const auto is_named = [&](const char* word) { return boost::contains(description, word); };
  if (type.contains("LOCALIZER") ||
      (!is_echo_planar &&
       std::ranges::any_of(std::array{"locali", "scout", "survey", "plane loc"}, is_named))) {
    return "it is a localiser";
  }
  if (description.ends_with("sbref") || description.ends_with("sbref_pha"))
    return "it is a single-band reference";
  if (description.ends_with("_pha") || is_of_type({"P", "PHASE", "R", "REAL", "I", "IMAGINARY"}) ||
      (vendor_of(tags) == kGe && tags.binary<std::int16_t>(tag::kGeComponent) != 0)) {
    return "it is a phase, real or imaginary image";
  }
  if (tags.text(tag::kIsLossy) == "01") return "it was compressed with loss";
  if (type.contains("DERIVED") && !is_moco(tags)) return "it is a derived image";
  if (!is_echo_planar && tags.text(tag::kAcquisitionType) == "3D")
    return "it is an anatomical scan";
  return "";
}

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
  if (const Piece piece = identify(common); !piece.skip_reason().empty()) return {piece};
  if (std::ssize(frames) != std::max(1, file.integer(tag::kFrameCount))) {
    throw InputError(
        "does not give a position for each of its frames. Export it as enhanced or classic DICOM.");
  }

  const bool is_siemens = vendor_of(file) == kSiemens || type_words(file).contains("MOSAIC");
  const SiemensHeader siemens = is_siemens ? read_siemens_header(common) : SiemensHeader{};
  const std::size_t frame_bytes = pixels.size() / frames.size();
  Pieces pieces;
  for (const Tags& tags : frames) {
    const std::string_view frame = pixels.substr(pieces.size() * frame_bytes, frame_bytes);
    Piece& piece = pieces.emplace_back(identify(tags));
    if (piece.skip_reason().empty()) describe_frame(tags, siemens, frame, piece);
  }
  if (pieces.size() > 1) number_frames(pieces, frames);
  return pieces;
}

}  // namespace boldloop
