#pragma once

#include <functional>
#include <map>
#include <set>

#include "plugins/formats/stack.h"

namespace boldloop {

// For each slice, the acquisition and instance numbers under which it has come.
class Visits {
 public:
  void add(const Piece& piece);

  // Of the slice that has come most often.
  [[nodiscard]] std::size_t most() const { return most_; }
  [[nodiscard]] std::size_t position_count() const { return positions_mm_.size(); }
  // The least that an instance number rises when a slice comes again; 0 if it never does.
  [[nodiscard]] int stride() const;
  // Whether the numbers leave room for slices or volumes that have not come.
  [[nodiscard]] bool has_gaps() const;
  // For slices that do not name their volume: how the numbers change when a slice comes again.
  [[nodiscard]] std::function<int(const Piece&)> learn_numbering() const;

 private:
  std::map<SliceKey, std::set<std::pair<int, int>>> numbers_;
  std::set<double> positions_mm_;
  std::size_t most_ = 0;
};

// Which echoes a series has, how many slices, and what numbers its volumes: what its headers say,
// held against its first pieces.
class Layout {
 public:
  // The pieces have been located. `echo` counts from 1; 0 takes them all.
  Layout(Pieces& pieces, int echo);

  // For a later piece. Refuses an echo that the first ones lacked.
  void number_echo(Piece& piece) const;

  std::set<EchoKey> echoes, chosen_echoes;
  std::size_t slice_count = 1;
  unsigned first_number = 0;  // In the name of the first volume's file.
  std::function<int(const Piece&)> volume_of;

 private:
  void rank_echoes(const Pieces& pieces);
  void find_numbering(const Pieces& pieces, const Visits& visits);
  void count_slices(const Pieces& pieces, const Visits& visits);

  std::map<SliceKey, int> echo_ranks_;
};

}  // namespace boldloop
