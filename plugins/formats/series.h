#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "plugins/formats/stack.h"

namespace boldloop {

// Sorts one series' pieces, which come in any order and any number of times, into whole volumes.
// It first gathers pieces, then settles on a layout: which echoes, how many slices, and what
// numbers the volumes.
class Series {
 public:
  struct WholeVolume {
    int index;
    Pieces pieces;  // Sorted.
  };

  // What the pieces gathered so far leave open.
  struct Doubts {
    bool echo_count, slice_count, first_number, tr;
    int volumes_begun;
  };

  // `echo` counts from 1; 0 takes them all.
  Series(Piece first, int echo);

  // Refuses a piece that contradicts the layout, and a series that holds too much.
  void add(Piece piece);

  [[nodiscard]] Doubts doubts() const;
  void settle();
  [[nodiscard]] bool is_settled() const { return layout_.has_value(); }

  // In rising order. Each volume comes out once.
  std::vector<WholeVolume> take_whole();
  [[nodiscard]] bool has_partial_volume() const { return !open_.empty(); }

  // Whether this piece belongs here. Where each volume is a series of its own, its family decides.
  [[nodiscard]] bool owns(const Piece& piece) const;
  // Whether it is the first volume over again with other voxels or after a pause: a new run under
  // an old name.
  [[nodiscard]] bool is_restarted_by(const Piece& piece, bool is_after_pause) const;
  // A warning if file names leave the first volume in doubt; otherwise empty.
  [[nodiscard]] std::string numbering_doubt() const;

  // The first piece, without voxels.
  [[nodiscard]] const Piece& identity() const { return identity_; }
  [[nodiscard]] double tr_s() const { return tr_s_; }
  [[nodiscard]] std::string name() const;

 private:
  struct Layout {
    std::set<EchoKey> echoes, chosen_echoes;
    std::size_t slice_count = 1;
    std::function<int(const Piece&)> volume_of;
  };

  void place(Piece piece, const Layout& layout);

  Piece identity_;
  int echo_;
  double tr_s_ = 0;
  bool has_family_ = true;
  Pieces gathered_;
  std::optional<Layout> layout_;
  std::map<int, Pieces> open_, whole_;
  std::set<int> done_;
  std::size_t held_bytes_ = 0;
  unsigned first_number_ = 0;
  std::set<std::size_t> first_volume_hashes_;
};

// "series 7", or the like, for messages.
std::string series_name(const Piece& piece);

}  // namespace boldloop
