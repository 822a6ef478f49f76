#include "plugins/formats/layout.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"

namespace boldloop {
namespace {

constexpr int kMaxEchoes = 32;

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

[[noreturn]] void refuse_echoes() {
  throw InputError(
      "has echoes that its headers do not tell apart. Export one echo, or sort and convert them.");
}

}  // namespace

void Visits::add(const Piece& piece) {
  auto& numbers = numbers_[slice_of(piece)];
  numbers.emplace(piece.acquisition(), piece.instance());
  most_ = std::max(most_, numbers.size());
  positions_mm_.insert(piece.position_mm());
}

int Visits::stride() const {
  int least = 0;
  for (const auto& [slice, numbers] : numbers_) {
    for (auto a = numbers.begin(), b = std::next(a); b != numbers.end(); a = b++) {
      const int rise = std::abs(b->second - a->second);
      if (rise > 0 && (least == 0 || rise < least)) least = rise;
    }
  }
  return least;
}

// Echoes may share a slice's instance number, or each have their own.
bool Visits::has_gaps() const {
  const std::size_t step = stride();
  return step > position_count() && step != numbers_.size();
}

std::function<int(const Piece&)> Visits::learn_numbering() const {
  int lowest = std::numeric_limits<int>::max();
  for (const auto& [slice, numbers] : numbers_) {
    const auto is_next = [](const auto& a, const auto& b) { return b.first - a.first == 1; };
    if (std::ranges::adjacent_find(numbers, is_next) != numbers.end())
      return [](const Piece& piece) { return piece.acquisition() - 1; };
    lowest = std::min(lowest, std::ranges::min(numbers | std::views::values));
  }
  const int step = stride() > 0 ? stride() : std::numeric_limits<int>::max();
  if (std::cmp_less(step, position_count())) {  // Instances run through time first.
    return [numbers = numbers_, step](const Piece& piece) {
      const auto slice = numbers.find(slice_of(piece));
      return slice == numbers.end() ? -1
                                    : (piece.instance() - slice->second.begin()->second) / step;
    };
  }
  // Counting from 1 holds even if the first files are lost, unless the numbers start elsewhere.
  const int first = lowest >= 1 && (lowest <= step || (lowest - 1) % step == 0) ? 1 : lowest;
  return [first, step](const Piece& piece) {
    return piece.instance() < first ? -1 : (piece.instance() - first) / step;
  };
}

Layout::Layout(Pieces& pieces, int echo) {
  if (pieces.front().is_echo_unnumbered()) rank_echoes(pieces);
  Visits visits;
  for (Piece& piece : pieces) {
    number_echo(piece);
    echoes.insert(echo_of(piece));
    visits.add(piece);
  }
  if (echoes.size() > kMaxEchoes)
    throw InputError("has over {} echo times, so it is not a run.", kMaxEchoes);
  chosen_echoes = echo == 0 ? echoes : std::set{choose_echo(echoes, echo)};
  find_numbering(pieces, visits);
  count_slices(pieces, visits);
}

void Layout::rank_echoes(const Pieces& pieces) {
  for (const Piece& piece : pieces) echo_ranks_[slice_of(piece)] = 0;
  std::map<double, int> counts;
  for (auto& [slice, rank] : echo_ranks_) {
    rank = ++counts[slice.second];
    if (rank > pieces.front().echo_count()) refuse_echoes();
  }
  // A slice that lacks one echo would give the next one its place.
  const auto differ = [](const auto& a, const auto& b) { return a.second != b.second; };
  if (std::ranges::adjacent_find(counts, differ) != counts.end()) refuse_echoes();
}

void Layout::number_echo(Piece& piece) const {
  if (!piece.is_echo_unnumbered()) return;
  const auto rank = echo_ranks_.find(slice_of(piece));
  if (rank == echo_ranks_.end()) refuse_echoes();
  piece.set_echo(rank->second);
  piece.set_is_echo_unnumbered(false);
}

void Layout::find_numbering(const Pieces& pieces, const Visits& visits) {
  const Piece& first = pieces.front();
  if (first.numbering() == Piece::NAME) first_number = first_name_number(pieces);
  volume_of = [from = first_number](const Piece& piece) {
    return static_cast<int>(piece.image().index() - from);
  };
  if (visits.most() <= 1) return;

  std::set<unsigned> indices;
  for (const Piece& piece : pieces) indices.insert(piece.image().index());
  const bool is_miscounted =
      first.numbering() == Piece::COUNTED &&
      (indices.size() == 1 || std::cmp_not_equal(visits.position_count(), first.slice_count()));
  // Slices come again under one number, and nothing else says that the number is meant.
  const bool is_stuck = first.numbering() == Piece::SCANNER && indices.size() == 1 &&
                        first.is_slice() && first.slice_count() == 0 &&
                        first.image().expected_count() == 0;
  if (first.numbering() == Piece::INSTANCE || is_miscounted) volume_of = visits.learn_numbering();
  if (!is_stuck) return;
  volume_of = [learnt = visits.learn_numbering(), index = *indices.begin()](const Piece& piece) {
    if (piece.image().index() == index) return learnt(piece);
    throw InputError("has several images of each slice in a volume. Export only the magnitude.");
  };
}

void Layout::count_slices(const Pieces& pieces, const Visits& visits) {
  std::map<std::pair<int, EchoKey>, std::set<double>> positions;
  for (const Piece& piece : pieces)
    positions[{volume_of(piece), echo_of(piece)}].insert(piece.position_mm());
  for (const auto& [volume, seen] : positions) slice_count = std::max(slice_count, seen.size());
  // A header that says more means that slices were lost, unless their numbers leave no room for
  // any. Then it counts the whole series.
  const std::size_t stride = visits.stride();
  const bool has_no_room =
      slice_count > 1 && (stride == slice_count || stride == slice_count * echoes.size());
  if (const int stated = pieces.front().slice_count();
      !has_no_room && std::cmp_greater(stated, slice_count))
    slice_count = stated;
}

}  // namespace boldloop
