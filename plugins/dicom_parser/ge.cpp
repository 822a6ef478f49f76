#include "plugins/dicom_parser/ge.h"

#include <boost/algorithm/string.hpp>

#include "base/text.h"
#include "plugins/dicom_parser/ge_protocol.h"
#include "plugins/dicom_parser/tag_names.h"

namespace boldloop {
namespace {

// Research sequences give all echoes one number and time. Only the raw data's number orders them.
void read_ge_echoes(const Tags& tags, Piece& piece) {
  constexpr int kEchoNumbers = 32;
  piece.set_echo_count(tags.binary<std::int16_t>(tag::kGeEchoCount));
  const int research_count = tags.integer(tag::kGeResearchEchoCount);
  const bool is_diffusion = tags.text(tag::kGeSequenceKind) == "EPI2";
  if (piece.echo_count() > 1 || research_count <= 1 || is_diffusion) return;
  const int raw_number = tags.binary<std::int32_t>(tag::kGeRawDataNumber) & 0xff'ffff;
  piece.set_echo((raw_number * kEchoNumbers) + std::clamp(piece.echo(), 0, kEchoNumbers - 1));
  piece.set_echo_count(research_count);
  piece.set_is_echo_unnumbered(true);
}

void number_ge_volume(const Tags& tags, const std::optional<GeProtocol>& protocol, Piece& piece) {
  if (piece.is_echo_unnumbered()) return;  // Its counts may or may not include the echoes.
  int slice_count = tags.binary<std::int16_t>(tag::kGeSliceCount);
  if (slice_count <= 0)
    slice_count = protocol ? protocol->slice_count : tags.integer(tag::kImagesInAcquisition);
  piece.set_slice_count(slice_count);
  if (piece.numbering() == Piece::SCANNER || slice_count <= 0 || piece.instance() <= 0) return;
  piece.set_numbering(Piece::COUNTED);
  piece.mutable_image()->set_index((piece.instance() - 1) / slice_count /
                                   std::max(1, piece.echo_count()));
}

// epiRT has a timer of its own, which is 0 where it was not read. The multiphase sequence counts in
// the trigger time.
std::optional<double> ge_timer_s(const Tags& tags) {
  constexpr int kFirstInSeconds = 24;  // Software 14 counts in units of 0.1 ms.
  if (const double timer = tags.number(tag::kGeSliceTimer); timer > 0) {
    const double software = parse_number(tags.words(tag::kSoftware)[0]).value_or(kFirstInSeconds);
    return software < kFirstInSeconds && timer == std::floor(timer) ? timer / 1e4 : timer;
  }
  if (tags.numbers(tag::kTriggerTime).empty()) return std::nullopt;
  return tags.number(tag::kTriggerTime) / 1000;
}

void read_ge_times(const Tags& tags, const std::optional<GeProtocol>& protocol, Piece& piece) {
  pb::Volume& image = *piece.mutable_image();
  const auto timer_s = ge_timer_s(tags);
  if (timer_s) piece.set_timer_s(*timer_s);

  // The timers miss slices of the first volume, and early multiband ones have the wrong order.
  std::optional<double> slice_time_s = timer_s;
  if (protocol && (protocol->is_real_time || protocol->band_count > 1 || !timer_s)) {
    const auto place = static_cast<int>(tags.binary<std::uint32_t>(tag::kPlaceInStack) & 0xffff);
    const int slice = ((place > 0 ? place : piece.instance()) - 1) % protocol->slice_count;
    const auto phase = ge_slice_phase(*protocol, slice);
    slice_time_s = phase ? std::optional(*phase * image.tr_s()) : std::nullopt;
  }
  piece.clear_slice_times_s();  // Its acquisition time is the series' start.
  if (slice_time_s && piece.tr_kind() == Piece::STATED) piece.add_slice_times_s(*slice_time_s);

  // The header's TR leaves out the delay between volumes.
  const double delay_s = protocol && protocol->is_multiphase
                             ? protocol->delay_s
                             : tags.binary<float>(tag::kGeGroupDelay);
  piece.set_may_hide_delay(!protocol && tags.bytes(tag::kGeSliceCount).empty());
  if (delay_s > 0) image.set_tr_s(image.tr_s() + delay_s);
  if (!protocol && !tags.bytes(tag::kTriggerTime).empty() && piece.tr_kind() == Piece::STATED)
    piece.set_tr_kind(Piece::DOUBTFUL);
}

void reverse_rows(pb::Volume& image) {
  std::string& voxels = *image.mutable_voxels();
  const std::size_t row_bytes = voxels.size() / image.grid().size(1);
  for (std::size_t low = 0, high = voxels.size() - row_bytes; low < high;
       low += row_bytes, high -= row_bytes)
    std::swap_ranges(&voxels[low], &voxels[low + row_bytes], &voxels[high]);
}

// epi_pepolar stores the rows of a volume with reversed phase encoding backwards, and does not say
// so in its orientation. Where the two directions take turns, their distortions differ, so the
// reversed volumes become a series of their own, numbered 1000 higher as in dcm2niix.
void apply_ge_polarity(const Tags& tags, Piece& piece) {
  constexpr int kAllReversed = 1, kReversedFirst = 2, kReversedSecond = 3, kSeriesStep = 1000;
  const int mode = tags.integer(tag::kGePolarityMode);
  if (!boost::contains(tags.text(tag::kGeSequence), "epi_pepolar") || mode < kAllReversed ||
      mode > kReversedSecond)
    return;
  pb::Volume& image = *piece.mutable_image();
  if (mode == kAllReversed) {
    reverse_rows(image);
    return;
  }
  if (piece.numbering() != Piece::SCANNER) {
    throw InputError(
        "its phase encoding takes turns, but it has no temporal position. Export it with that "
        "kept.");
  }
  const bool is_reversed = (image.index() % 2 == 0) == (mode == kReversedFirst);
  image.set_index(image.index() / 2);
  image.set_expected_count(image.expected_count() / 2);
  image.set_tr_s(2 * image.tr_s());
  if (!is_reversed) return;
  reverse_rows(image);
  piece.set_series_number(piece.series_number() + kSeriesStep);
  piece.set_series(~piece.series());
  piece.clear_series_label();
  piece.set_skip_reason("it is the half of a series that has reversed phase encoding");
}

}  // namespace

void apply_ge_rules(const Tags& tags, Piece& piece) {
  const auto protocol = read_ge_protocol(tags);
  read_ge_echoes(tags, piece);
  number_ge_volume(tags, protocol, piece);
  read_ge_times(tags, protocol, piece);
  apply_ge_polarity(tags, piece);
}

}  // namespace boldloop
