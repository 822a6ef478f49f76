#include "plugins/formats/series.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/gzip.h"
#include "volume/run.h"

namespace boldloop {
namespace {

std::uint32_t checksum_of(const Piece& piece) { return crc32_of(piece.image().voxels()); }

// A second run under the same series number goes through these again.
std::tuple<unsigned, int, int> counters_of(const Piece& piece) {
  const int volume = piece.numbering() == Piece::INSTANCE ? piece.acquisition() : 0;
  return {piece.image().index(), volume, piece.instance()};
}

}  // namespace

std::string series_name(const Piece& piece) {
  if (piece.series_number() > 0) return fmt::format("series {}", piece.series_number());
  if (piece.format().empty()) return "a series with no number";
  return fmt::format("{} series {:04x}", piece.format(), piece.series() & 0xffff);
}

Series::Series(Piece first, int echo, Checksummer checksummer)
    : identity_(std::move(first)),
      echo_(echo),
      checksummer_(std::move(checksummer)),
      finder_(identity_),
      keys_{identity_.series()} {
  std::string().swap(*identity_.mutable_image()->mutable_voxels());
}

std::string Series::name() const { return series_name(identity_); }

bool Series::owns(const Piece& piece) const {
  return keys_.contains(piece.series()) || (has_family_ && piece.series_family() != 0 &&
                                            piece.series_family() == identity_.series_family());
}

bool Series::is_continued_by(const Piece& piece) const {
  return piece.series_label() != 0 && piece.series_label() == identity_.series_label() &&
         piece.skip_reason() == identity_.skip_reason() && !counters_.contains(counters_of(piece));
}

bool Series::is_restarted_by(const Piece& piece, bool is_after_pause) const {
  return piece.key_recurs() && layout_ && done_.contains(0) &&
         piece.image().index() == layout_->first_number &&
         (is_after_pause || !first_volume_checksums_.contains(checksum_of(piece)));
}

std::string Series::numbering_doubt() const {
  if (!layout_ || layout_->first_number <= 1) return "";
  return fmt::format(
      "its files are numbered from {}, which is taken as volume 0. If earlier ones were lost, its "
      "labels are shifted: export them too.",
      layout_->first_number);
}

void Series::add(Piece piece) {
  // A series that goes on past one volume is an ordinary one.
  if (piece.series() == identity_.series() && piece.series_family() != identity_.series_family())
    has_family_ = false;
  if (held_bytes_ + piece.image().voxels().size() > kMaxScanFileBytes) {
    throw InputError(
        "has over {} MiB in volumes that are not whole. Check that every slice and echo is "
        "exported.",
        kMaxScanFileBytes >> 20);
  }
  keys_.insert(piece.series());
  if (piece.series_label() != 0) counters_.insert(counters_of(piece));
  finder_.locate(piece);
  if (layout_) {
    layout_->number_echo(piece);
    place(std::move(piece), *layout_);
    return;
  }
  visits_.add(piece);
  echoes_.insert(echo_of(piece));
  numbers_.insert(piece.image().index());
  held_bytes_ += piece.image().voxels().size();
  gathered_.push_back(std::move(piece));
}

Series::Doubts Series::doubts() const {
  const Piece::Numbering numbering = identity_.numbering();
  return {.echo_count = std::ssize(echoes_) < identity_.echo_count(),
          .slice_count = identity_.is_slice() &&
                         (identity_.slice_count() <= 0 || numbering == Piece::INSTANCE ||
                          std::cmp_less(finder_.position_count(), identity_.slice_count())),
          .first_number = numbering == Piece::NAME && !numbers_.contains(0),
          .volumes_begun = static_cast<int>(std::max(numbers_.size(), visits_.most()))};
}

void Series::settle() {
  const Layout& settled = layout_.emplace(gathered_, echo_);
  held_bytes_ = 0;
  for (Piece& piece : std::exchange(gathered_, {})) place(std::move(piece), settled);
}

void Series::place(Piece piece, const Layout& layout) {
  const int index = layout.volume_of(piece);
  if (index == 0 && piece.key_recurs()) first_volume_checksums_.insert(checksum_of(piece));
  if (!layout.chosen_echoes.contains(echo_of(piece))) {
    if (echo_ > 0 || layout.echoes.contains(echo_of(piece))) return;
    throw InputError("has an echo that its first volume lacked. Choose one with scanner.echo.");
  }
  if (index < 0 || index >= kMaxRunVolumes) {
    throw InputError(
        "has a volume numbered before its first or past {}, so its labels may be shifted. Check "
        "the export's numbering.",
        kMaxRunVolumes);
  }
  // One stray file costs one volume. After a second, nothing of the series can be trusted.
  if (disputed_.size() > 1 || disputed_.contains(index) || is_repeat(piece, index)) return;
  const bool is_miscounted =
      piece.numbering() == Piece::COUNTED && finder_.position_count() > layout.slice_count;
  if (is_miscounted || done_.contains(index) ||
      std::cmp_equal(std::ranges::count(open_[index], echo_of(piece), echo_of),
                     layout.slice_count)) {
    throw InputError("has more than {} slices in a volume. Export one stack of slices.",
                     layout.slice_count);
  }
  held_bytes_ += piece.image().voxels().size();
  open_[index].push_back(std::move(piece));
  if (open_[index].size() < layout.slice_count * layout.chosen_echoes.size()) return;
  sort_pieces(whole_[index] = close(index));
}

bool Series::is_repeat(const Piece& piece, int index) {
  const Trace trace{slice_of(piece), piece.file(), piece.ordinal(), checksum_of(piece)};
  std::vector<Trace>& traces = traces_[index];
  const auto earlier = std::ranges::find_if(
      traces, [&](const Trace& each) { return finder_.is_same_slice(each.slice, trace.slice); });
  if (earlier == traces.end()) {
    traces.push_back(trace);
    return false;
  }
  const auto checksum = [&](const Trace& each) {
    return checksummer_ ? checksummer_(each.file, each.ordinal) : each.checksum;
  };
  if (checksum(*earlier) == checksum(trace)) return true;
  disputed_.insert(index);
  close(index);
  throw InputError(
      "has two different images for {}volume {} (from 0), and its headers do not tell them apart. "
      "Export one run, with only its magnitude images and all its attributes.",
      piece.is_slice() ? "a slice of " : "", index);
}

Pieces Series::close(int index) {
  Pieces pieces = std::move(open_[index]);
  open_.erase(index);
  for (const Piece& piece : pieces) held_bytes_ -= piece.image().voxels().size();
  done_.insert(index);
  return pieces;
}

std::vector<Series::WholeVolume> Series::take_whole() {
  std::vector<WholeVolume> volumes;
  for (auto& [index, pieces] : std::exchange(whole_, {}))
    volumes.push_back({index, std::move(pieces)});
  return volumes;
}

}  // namespace boldloop
