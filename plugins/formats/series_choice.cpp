#include "plugins/formats/series_choice.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"

namespace boldloop {
namespace {

// In the order of their series numbers, and then of their first files.
std::vector<Pieces> group_by_key(Pieces pieces) {
  std::ranges::stable_sort(pieces, {}, &Piece::series_number);
  std::map<std::uint64_t, std::size_t> places;
  std::vector<Pieces> groups;
  for (Piece& piece : pieces) {
    const auto [place, is_new] = places.emplace(piece.series(), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(std::move(piece));
  }
  return groups;
}

}  // namespace

SeriesChoice::SeriesChoice(Pieces pieces, int echo, const Series::Checksummer& checksummer) {
  for (Pieces& group : group_by_key(std::move(pieces))) {
    // The newest is nearly always the one.
    const auto newest_first = series_ | std::views::reverse;
    const auto owner = std::ranges::find_if(newest_first, [&](const StoredSeries& each) {
      const auto goes_on = [&](const Piece& piece) { return each.series.is_continued_by(piece); };
      return each.series.owns(group.front()) || std::ranges::all_of(group, goes_on);
    });
    Series& series =
        owner != newest_first.end()
            ? owner->series
            : series_.emplace_back(StoredSeries{{group.front(), echo, checksummer}, {}, "", ""})
                  .series;
    for (Piece& piece : group) series.add(std::move(piece));
  }
  give_numbers();
  series_.remove_if([&](StoredSeries& each) {
    try {
      each.series.settle();
      each.volumes = each.series.take_whole();
      if (each.volumes.empty())
        throw InputError("has no whole volume. Check that every slice was exported.");
      build_volume(each.volumes.front().pieces);
      return false;
    } catch (const InputError& error) {
      each.problem = fmt::format("series {}: {}", each.number, error.what());
      each.volumes.clear();
      // A broken run stays in the choice, or another would be taken for it.
      if (is_of_a_run(each.series.identity()) && each.series.doubts().volumes_begun > 1)
        return false;
      notes.insert(each.problem);
      return true;
    }
  });
}

// Series that share a number are 5.1 and 5.2. Those with none follow the highest.
void SeriesChoice::give_numbers() {
  std::map<int, int> counts{{0, 0}}, given;
  for (const StoredSeries& each : series_) ++counts[each.series.identity().series_number()];
  int highest = counts.rbegin()->first;
  for (StoredSeries& each : series_) {
    const int number = each.series.identity().series_number();
    each.number = std::to_string(number > 0 ? number : ++highest);
    if (number > 0 && counts[number] > 1) each.number += fmt::format(".{}", ++given[number]);
  }
}

void SeriesChoice::keep(std::string_view reason,
                        const std::function<bool(const StoredSeries&)>& is_wanted) {
  series_.remove_if([&](const StoredSeries& each) {
    if (is_wanted(each)) return false;
    const std::string& own = each.series.identity().skip_reason();
    if (!reason.empty())
      notes.insert(fmt::format("series {}: {}", each.number, own.empty() ? reason : own));
    return true;
  });
}

void SeriesChoice::prefer(std::string_view reason,
                          const std::function<bool(const StoredSeries&)>& is_wanted) {
  if (std::ranges::any_of(series_, is_wanted)) keep(reason, is_wanted);
}

std::list<StoredSeries>& SeriesChoice::narrow(const std::string& number, Wanted wanted,
                                              const Settings& settings) {
  const auto is_anatomical = [](const StoredSeries& each) {
    return each.series.identity().skip_reason() == kAnatomical;
  };
  const auto is_single = [](const StoredSeries& each) { return each.volumes.size() == 1; };
  if (!number.empty()) {
    const auto is_named = [&](const StoredSeries& each) { return each.answers_to(number); };
    if (std::ranges::none_of(series_, is_named)) return series_;
    keep("", is_named);
  }
  if (wanted == Wanted::kRun) keep(kAnatomical, std::not_fn(is_anatomical));
  if (wanted == Wanted::kImage) {
    prefer("it is not the anatomical scan", is_anatomical);
    prefer("it is a run", is_single);
  }
  prefer("it is a single volume", std::not_fn(is_single));
  prefer("it is no run", [&](const StoredSeries& each) {
    return is_of_a_run(each.series.identity()) || is_anatomical(each);
  });
  prefer("it is the other half of a MoCo pair", [&](const StoredSeries& each) {
    return each.series.identity().is_moco() == (settings.scanner.moco == "corrected");
  });
  return series_;
}

}  // namespace boldloop
