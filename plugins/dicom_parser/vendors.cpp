#include "plugins/dicom_parser/vendors.h"

#include <boost/algorithm/string.hpp>

#include "plugins/dicom_parser/ge.h"
#include "plugins/dicom_parser/image_kind.h"
#include "plugins/dicom_parser/tag_names.h"

namespace boldloop {
namespace {

// A Siemens file of one volume. With several echoes the instance number counts those too.
int siemens_volume_number(const Tags& tags, const Piece& piece) {
  const bool counts_volumes = piece.echo() <= 1 && piece.echo_count() <= 1;
  return piece.acquisition() > 1 || !counts_volumes ? piece.acquisition()
                                                    : tags.integer(tag::kInstanceNumber, 1);
}

// These two give the volume's number from 1, or 0 if the header does not.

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

int standard_volume_number(const Tags& tags) {
  const int temporal = static_cast<int>(tags.binary<std::uint32_t>(tag::kTemporalIndex));
  const int identifier = tags.integer(tag::kTemporalIdentifier);
  return temporal > 1 ? temporal : std::max({0, temporal, identifier});
}

void apply_philips_rules(const Tags& tags, Piece& piece) {
  pb::Volume& image = *piece.mutable_image();
  piece.set_slice_count(tags.binary<std::int32_t>(tag::kPhilipsSliceCount));
  piece.set_echo_count(tags.binary<std::int32_t>(tag::kPhilipsEchoCount));
  // The displayed value is rescaled for each series; this one is proportional to the signal.
  if (const double scale = tags.binary<float>(tag::kPhilipsScaleSlope);
      scale > 0 && image.slope() != 0) {
    image.set_intercept(image.intercept() / (image.slope() * scale));
    image.set_slope(1 / scale);
  }
  if (!tags.bytes(tag::kPhilipsVolumeStart).empty())
    piece.set_timer_s(tags.binary<float>(tag::kPhilipsVolumeStart));
}

}  // namespace

void apply_vendor_rules(const Tags& tags, const SiemensHeader& siemens, Piece& piece) {
  pb::Volume& image = *piece.mutable_image();
  const bool is_siemens = !piece.is_slice() || piece.vendor() == kSiemens;
  const int number =
      is_siemens ? apply_siemens_rules(tags, siemens, piece) : standard_volume_number(tags);
  piece.set_numbering(number > 0 ? Piece::SCANNER : Piece::INSTANCE);
  image.set_index(std::max(0, number - 1));
  if (tags.text(tag::kAcquisitionType) == "3D") {
    piece.set_tr_kind(image.tr_s() < kLongestShotSeconds ? Piece::UNUSABLE : Piece::DOUBTFUL);
  } else if (is_siemens && number == 1) {
    piece.clear_acquired_s();  // A multiband run's first volume may bear its calibration's time.
  }
  if (piece.vendor() == kGe) apply_ge_rules(tags, piece);
  if (piece.vendor() == kPhilips) apply_philips_rules(tags, piece);
  if (may_not_count_volumes(piece)) doubt_volume_number(piece);
  image.set_tr_s(std::round(image.tr_s() * 1e5) / 1e5);
}

bool may_not_count_volumes(const Piece& piece) {
  return (piece.vendor() == kCanon || piece.vendor() == kToshiba) && piece.image().index() == 0;
}

void doubt_volume_number(Piece& piece) {
  piece.clear_slice_count();
  piece.mutable_image()->clear_expected_count();
}

}  // namespace boldloop
