#pragma once

#include <list>
#include <semaphore>
#include <stop_token>

#include "plugins/formats/series.h"
#include "plugins/formats/series_clock.h"
#include "plugins/sources/context.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// Turns pieces, as they come, into runs of whole volumes: one for each series that is wanted.
// It lives on the event loop's thread.
class Intake {
 public:
  explicit Intake(const SourceContext& context);

  void add(Piece piece, Clock::time_point time);
  // For protocols that say when a series is over.
  void finish(std::uint64_t series);
  // Each text is said once, so that a series of a thousand files is not ignored a thousand times.
  void notify(NoticeKind kind, const std::string& detail);

  // From other threads. The first waits while the loop is far behind.
  void post(Pieces pieces, Clock::time_point time, const std::stop_token& stop);
  void post_notice(NoticeKind kind, std::string detail);

 private:
  struct Entry {
    Series series;
    std::string run_id;
    Clock::time_point first_time, last_time;
    SeriesClock clock;
    std::vector<Series::WholeVolume> held;  // Until the TR can be told.
    double tr_s = 0;
    std::string tr_problem;  // Once the TR is contradicted, no more volumes go on.
    bool has_remarked = false;
    double tr_doubt_s = 0;
    bool is_ignored = false;
  };

  std::list<Entry>::iterator owner_of(const Piece& piece);
  std::list<Entry>::iterator continued_by(const Piece& piece);
  void admit(Piece piece);
  Entry& entry_for(const Piece& piece);
  [[nodiscard]] bool is_unwanted_half(const Entry& entry) const;
  [[nodiscard]] bool is_ripe(const Entry& entry, Clock::time_point now) const;
  [[nodiscard]] bool has_twin(const Entry& entry) const;
  [[nodiscard]] const Entry* later_series(const Entry& entry) const;
  void settle(Entry& entry);
  double run_tr_s(Entry& entry, int index) const;
  void deliver(Entry& entry);
  void release(Entry& entry, bool may_wait);
  void review();
  void review_soon();

  SourceContext context_;
  boost::asio::steady_timer timer_;
  bool is_timer_set_ = false;
  std::list<Entry> entries_;  // The newest first.
  // Under a new identifier, they seem to go on with a series, but may yet prove to be another.
  std::list<std::pair<Clock::time_point, Piece>> newcomers_;
  int restart_count_ = 0;
  std::set<std::string> said_;
  std::counting_semaphore<> room_{256};
};

}  // namespace boldloop
