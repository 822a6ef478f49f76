#pragma once

#include <optional>
#include <tuple>

#include "plugins/formats/layout.h"
#include "plugins/formats/slice_finder.h"

namespace boldloop {

// Sorts one series' pieces, which come in any order and any number of times, into whole volumes.
// It first gathers pieces, then settles on a layout.
class Series {
 public:
  struct WholeVolume {
    int index;
    Pieces pieces;  // Sorted.
  };

  // What the pieces gathered so far leave open.
  struct Doubts {
    bool echo_count, slice_count, first_number;
    int volumes_begun;
  };

  // The CRC-32 of a stored piece's voxels. It is asked for only when a piece seems to come twice.
  using Checksummer = std::function<std::uint32_t(int file, int ordinal)>;

  // `echo` counts from 1; 0 takes them all. `checksummer` is for pieces that come without voxels.
  Series(Piece first, int echo, Checksummer checksummer = {});

  // Refuses a piece that contradicts the layout or an earlier piece, and a series that holds too
  // much.
  void add(Piece piece);

  [[nodiscard]] Doubts doubts() const;
  [[nodiscard]] bool has_gaps() const { return visits_.has_gaps(); }
  void settle();
  [[nodiscard]] bool is_settled() const { return layout_.has_value(); }

  // In rising order. Each volume comes out once.
  std::vector<WholeVolume> take_whole();
  [[nodiscard]] bool has_partial_volume() const { return !open_.empty(); }

  // Whether this piece belongs here. Where each volume is a series of its own, its family decides.
  [[nodiscard]] bool owns(const Piece& piece) const;
  // Whether it goes on with this series under a new identifier, and does not begin it again.
  [[nodiscard]] bool is_continued_by(const Piece& piece) const;
  // Whether it is the first volume over again with other voxels or after a pause: a new run under
  // an old name.
  [[nodiscard]] bool is_restarted_by(const Piece& piece, bool is_after_pause) const;
  // A warning if file names leave the first volume in doubt; otherwise empty.
  [[nodiscard]] std::string numbering_doubt() const;

  // The first piece, without voxels.
  [[nodiscard]] const Piece& identity() const { return identity_; }
  [[nodiscard]] std::string name() const;

 private:
  // Enough of a piece to tell a copy of it from another image.
  struct Trace {
    SliceKey slice;
    int file, ordinal;
    std::uint32_t checksum;
  };

  void place(Piece piece, const Layout& layout);
  bool is_repeat(const Piece& piece, int index);
  Pieces close(int index);

  Piece identity_;
  int echo_;
  Checksummer checksummer_;
  SliceFinder finder_;
  bool has_family_ = true;
  std::set<std::uint64_t> keys_;
  std::set<std::tuple<unsigned, int, int>> counters_;

  Pieces gathered_;
  Visits visits_;
  std::set<EchoKey> echoes_;
  std::set<unsigned> numbers_;

  std::optional<Layout> layout_;
  std::map<int, Pieces> open_, whole_;
  std::map<int, std::vector<Trace>> traces_;
  std::set<int> done_, disputed_;
  std::size_t held_bytes_ = 0;
  std::set<std::uint32_t> first_volume_checksums_;
};

// "series 7", or the like, for messages.
std::string series_name(const Piece& piece);

}  // namespace boldloop
