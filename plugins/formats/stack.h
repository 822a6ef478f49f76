#pragma once

#include "plugins/formats/piece.h"

namespace boldloop {

// Orders echoes by time, then by number.
using EchoKey = std::pair<double, int>;
inline EchoKey echo_of(const Piece& piece) { return {piece.echo_time_ms(), piece.echo()}; }

// Positions are written with few digits, but a missing slice is a whole step.
inline constexpr double kPositionToleranceSteps = 0.1;

using SliceKey = std::pair<EchoKey, double>;
inline SliceKey slice_of(const Piece& piece) { return {echo_of(piece), piece.position_mm()}; }

// Puts a volume's pieces in order: by echo, then by position.
void sort_pieces(Pieces& pieces);

// Stacks sorted slices, and averages echoes with their echo times as weights (Posse et al. 1999).
// Pieces without voxels give a volume without voxels.
PackedVolume build_volume(Pieces pieces);

// From the start of the volume, for sorted pieces. Empty unless they all fall within one TR.
std::vector<double> slice_times_s(const Pieces& pieces, double tr_s);

}  // namespace boldloop
