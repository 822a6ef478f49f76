#pragma once

#include <list>

#include "base/settings.h"
#include "plugins/formats/series.h"

namespace boldloop {

enum class Wanted : std::uint8_t {
  kRun,
  kImage,  // One volume, such as an anatomical scan.
  kEither  // A run, if there is one.
};

struct StoredSeries {
  // 5 stands for 5.1 and 5.2 too.
  [[nodiscard]] bool answers_to(const std::string& typed) const {
    return number == typed || number.starts_with(typed + '.');
  }

  Series series;
  std::vector<Series::WholeVolume> volumes;
  std::string number;   // As FOLDER#NUMBER takes it. No other series of the folder has it.
  std::string problem;  // Why it cannot be read; empty if it can.
};

// The series of a stored folder, and why any of them is passed over.
class SeriesChoice {
 public:
  SeriesChoice(Pieces pieces, int echo, const Series::Checksummer& checksummer);

  // Narrows the choice, and returns what is left. `number` may be empty.
  std::list<StoredSeries>& narrow(const std::string& number, Wanted wanted,
                                  const Settings& settings);

  std::set<std::string> notes;

 private:
  void give_numbers();
  void keep(std::string_view reason, const std::function<bool(const StoredSeries&)>& is_wanted);
  void prefer(std::string_view reason, const std::function<bool(const StoredSeries&)>& is_wanted);

  std::list<StoredSeries> series_;
};

}  // namespace boldloop
