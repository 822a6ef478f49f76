#pragma once

#include <cmath>
#include <map>
#include <optional>

#include "plugins/formats/piece.h"
#include "plugins/formats/ticks.h"

namespace boldloop {

// The same time of day, on the side of midnight that is nearest to the other.
inline double near_in_the_day(double time_s, double other_s) {
  return time_s - (86'400 * std::round((time_s - other_s) / 86'400));
}

// Holds a series' TR against the times at which its volumes were acquired, stored or live.
class SeriesClock {
 public:
  void add(int index, const Pieces& volume);

  // Whether a live series' TR can be told, or is no longer worth waiting for. At once, unless its
  // header is of a kind that is known to mislead.
  [[nodiscard]] bool can_tell(double silence_s) const;

  // The header's exact value if the clock agrees or says nothing, or else the clock's if that is
  // sound; 0 if neither gives one. Otherwise it refuses, and names both.
  [[nodiscard]] double tr_s() const;

  // How far that may be off, if it is the clock's.
  [[nodiscard]] double doubt_s(double tr_s) const;

  // Refuses a volume whose own header gives another TR than the series' first.
  void check_header(int index) const;

  // For a live run, which cannot change its TR: refuses a volume that contradicts it.
  void check(int index, double stated_s) const;

  // A warning if this TR is not the header's, or if a difference too small to refuse has added up
  // to half a TR, or if nothing could show a delay; otherwise empty.
  [[nodiscard]] std::string remark(double tr_s) const;

  // Since midnight. Nothing unless the clock has been seen to advance.
  [[nodiscard]] std::optional<double> acquired_s(int index) const;

 private:
  [[nodiscard]] const Ticks& ticks() const { return timer_.advances() ? timer_ : time_of_day_; }
  [[nodiscard]] bool is_coarse() const { return !timer_.advances() && is_time_of_day_coarse_; }
  // Nothing if the clock is uneven, or too coarse to replace a TR that it contradicts.
  [[nodiscard]] std::optional<double> judge(double stated_s, Piece::TrKind kind) const;
  [[noreturn]] void refuse(double stated_s) const;

  double header_tr_s_ = 0;
  Piece::TrKind kind_ = Piece::STATED;
  std::string problem_;
  std::map<int, double> odd_trs_s_;  // By volume.
  int volume_count_ = 0;
  Ticks timer_{{0.01, 0.001, 0.0001}}, time_of_day_{{60, 1, 0.01, 0.0025, 0.001, 0.0001}};
  bool is_time_of_day_coarse_ = false, may_hide_delay_ = false;
  std::optional<double> timer_start_s_;  // Since midnight.
};

}  // namespace boldloop
