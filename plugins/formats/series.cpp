#include "plugins/formats/series.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "volume/run.h"

namespace boldloop {
namespace {

// Slices are the same one if their positions round alike at this step.
constexpr double kSamePositionMm = 0.05;
constexpr int kMaxEchoes = 32;

using SliceKey = std::pair<EchoKey, long>;

SliceKey slice_of(const Piece& piece) {
  return {echo_of(piece), std::lround(slice_position_mm(piece) / kSamePositionMm)};
}

// For each slice, the acquisition and instance numbers under which it has come.
using Visits = std::map<SliceKey, std::set<std::pair<int, int>>>;

Visits visits_of(const Pieces& pieces) {
  Visits visits;
  for (const Piece& piece : pieces)
    visits[slice_of(piece)].emplace(piece.acquisition(), piece.instance());
  return visits;
}

// For slices that do not name their volume: how the numbers change when a slice comes again.
std::function<int(const Piece&)> learn_numbering(const Pieces& pieces) {
  const Visits visits = visits_of(pieces);
  int stride = std::numeric_limits<int>::max();
  for (const auto& [slice, numbers] : visits) {
    for (auto a = numbers.begin(), b = std::next(a); b != numbers.end(); a = b++) {
      if (b->first - a->first == 1)
        return [](const Piece& piece) { return piece.acquisition() - 1; };
      if (a->second != b->second) stride = std::min(stride, std::abs(b->second - a->second));
    }
  }
  if (std::cmp_less(stride, visits.size())) {  // Instances run through time first.
    return [visits, stride](const Piece& piece) {
      const auto slice = visits.find(slice_of(piece));
      return slice == visits.end() ? -1
                                   : (piece.instance() - slice->second.begin()->second) / stride;
    };
  }
  const int lowest = std::ranges::min(pieces | std::views::transform(&Piece::instance));
  // Counting from 1 holds even if the first files are lost, unless the numbers start elsewhere.
  const int first = lowest >= 1 && (lowest <= stride || (lowest - 1) % stride == 0) ? 1 : lowest;
  return [first, stride](const Piece& piece) {
    return piece.instance() < first ? -1 : (piece.instance() - first) / stride;
  };
}

std::set<EchoKey> echoes_of(const Pieces& pieces) {
  std::set<EchoKey> echoes;
  for (const Piece& piece : pieces) echoes.insert(echo_of(piece));
  return echoes;
}

// By its number where the scanner gives distinct ones, and otherwise by its place in time.
EchoKey choose_echo(const std::set<EchoKey>& echoes, int wanted) {
  const auto number = &EchoKey::second;
  if (std::ranges::count(echoes, wanted, number) == 1)
    return *std::ranges::find(echoes, wanted, number);
  if (wanted > std::ssize(echoes)) {
    throw InputError("has {} echoes, but scanner.echo is {}. Lower it, or export every echo.",
                     echoes.size(), wanted);
  }
  return *std::next(echoes.begin(), wanted - 1);
}

unsigned first_name_number(const Pieces& pieces) {
  const unsigned lowest = std::ranges::min(pieces | std::views::transform([](const Piece& piece) {
                                             return piece.has_first_number()
                                                        ? piece.first_number()
                                                        : piece.image().index();
                                           }));
  // Exports count from 0 or 1. A higher start is a trimmed run, but 2 is more likely one lost file.
  return lowest == 2 ? 1 : lowest;
}

std::size_t hash_of(const Piece& piece) { return std::hash<std::string>()(piece.image().voxels()); }

}  // namespace

std::string series_name(const Piece& piece) {
  if (piece.series_number() > 0) return fmt::format("series {}", piece.series_number());
  return fmt::format("{} series {:04x}", piece.format(), piece.series() & 0xffff);
}

Series::Series(Piece first, int echo) : identity_(std::move(first)), echo_(echo) {
  std::string().swap(*identity_.mutable_image()->mutable_voxels());
}

std::string Series::name() const { return series_name(identity_); }

bool Series::owns(const Piece& piece) const {
  return piece.series() == identity_.series() ||
         (has_family_ && piece.series_family() != 0 &&
          piece.series_family() == identity_.series_family());
}

bool Series::is_restarted_by(const Piece& piece, bool is_after_pause) const {
  return piece.key_recurs() && done_.contains(0) && piece.image().index() == first_number_ &&
         (is_after_pause || !first_volume_hashes_.contains(hash_of(piece)));
}

std::string Series::numbering_doubt() const {
  if (first_number_ <= 1) return "";
  return fmt::format(
      "{}: its files are numbered from {}, which is taken as volume 0. If earlier ones were lost, "
      "its labels are shifted: export them too.",
      name(), first_number_);
}

void Series::add(Piece piece) {
  if (tr_s_ == 0) tr_s_ = piece.image().tr_s();
  // A series that goes on past one volume is an ordinary one.
  if (piece.series() == identity_.series() && piece.series_family() != identity_.series_family())
    has_family_ = false;
  if (held_bytes_ + piece.image().voxels().size() > kMaxScanFileBytes) {
    throw InputError(
        "has over {} MiB in volumes that are not whole. Check that every slice and echo is "
        "exported.",
        kMaxScanFileBytes >> 20);
  }
  if (layout_) {
    place(std::move(piece), *layout_);
    return;
  }
  held_bytes_ += piece.image().voxels().size();
  gathered_.push_back(std::move(piece));
}

Series::Doubts Series::doubts() const {
  std::set<unsigned> numbers;
  for (const Piece& piece : gathered_) numbers.insert(piece.image().index());
  std::size_t volumes_begun = numbers.size();
  if (identity_.numbering() == Piece::INSTANCE) {
    for (const auto& [slice, visits] : visits_of(gathered_))
      volumes_begun = std::max(volumes_begun, visits.size());
  }
  return {.echo_count = std::ssize(echoes_of(gathered_)) < identity_.echo_count(),
          .slice_count = identity_.is_slice() &&
                         (identity_.slice_count() <= 0 || identity_.numbering() == Piece::INSTANCE),
          .first_number = identity_.numbering() == Piece::NAME && !numbers.contains(0),
          .tr = identity_.tr_comes_later() && tr_s_ == 0,
          .volumes_begun = static_cast<int>(volumes_begun)};
}

void Series::settle() {
  Layout layout;
  layout.echoes = echoes_of(gathered_);
  if (layout.echoes.size() > kMaxEchoes)
    throw InputError("has over {} echo times, so it is not a run.", kMaxEchoes);
  layout.chosen_echoes = echo_ == 0 ? layout.echoes : std::set{choose_echo(layout.echoes, echo_)};
  if (identity_.numbering() == Piece::NAME) first_number_ = first_name_number(gathered_);
  layout.volume_of = [first = first_number_](const Piece& piece) {
    return static_cast<int>(piece.image().index() - first);
  };
  if (identity_.numbering() == Piece::INSTANCE) layout.volume_of = learn_numbering(gathered_);

  std::map<std::pair<int, EchoKey>, std::set<SliceKey>> slices;
  for (const Piece& piece : gathered_)
    slices[{layout.volume_of(piece), echo_of(piece)}].insert(slice_of(piece));
  for (const auto& [volume, seen] : slices)
    layout.slice_count = std::max(layout.slice_count, seen.size());
  if (identity_.slice_count() > 0) layout.slice_count = identity_.slice_count();

  held_bytes_ = 0;
  const Layout& settled = layout_.emplace(std::move(layout));
  for (Piece& piece : std::exchange(gathered_, {})) place(std::move(piece), settled);
}

void Series::place(Piece piece, const Layout& layout) {
  const int index = layout.volume_of(piece);
  if (index == 0 && piece.key_recurs()) first_volume_hashes_.insert(hash_of(piece));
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
  if (done_.contains(index)) return;
  Pieces& pieces = open_[index];
  if (std::ranges::count(pieces, slice_of(piece), slice_of) > 0) return;
  if (std::cmp_equal(std::ranges::count(pieces, echo_of(piece), echo_of), layout.slice_count)) {
    throw InputError("has more than {} slices in a volume. Export one stack of slices.",
                     layout.slice_count);
  }
  held_bytes_ += piece.image().voxels().size();
  pieces.push_back(std::move(piece));
  if (pieces.size() < layout.slice_count * layout.chosen_echoes.size()) return;
  for (const Piece& each : pieces) held_bytes_ -= each.image().voxels().size();
  sort_pieces(pieces);
  done_.insert(index);
  whole_.insert(open_.extract(index));
}

std::vector<Series::WholeVolume> Series::take_whole() {
  std::vector<WholeVolume> volumes;
  for (auto& [index, pieces] : std::exchange(whole_, {}))
    volumes.push_back({index, std::move(pieces)});
  return volumes;
}

}  // namespace boldloop
