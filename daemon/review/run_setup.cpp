#include "review/run_setup.h"

#include <fmt/ranges.h>

#include <ranges>

#include "base/gzip.h"
#include "base/text.h"
#include "session/script/script_file.h"

namespace boldloop {
namespace {

std::span<const Mask> fed_back_regions(const RunSetup& setup) {
  return std::span(setup.model->reference.regions).first(setup.kind().region_count);
}

// In their order, since the operator may change it in mid-run.
std::string classes_aimed_at(const RunSetup& setup) {
  std::vector<std::string> names;
  bool is_fixed = !setup.run->begin.target().empty();
  for (const auto& entry : setup.run->entries) {
    const pb::Record& record = entry->record;
    if (action_of(record.request()) == Action::kTarget) is_fixed = !record.request().name().empty();
    const pb::Prediction& volume = record.volume().prediction();
    const std::string name = is_fixed ? volume.target() : std::string(kOwnClass);
    if (volume.has_signal() && (names.empty() || names.back() != name)) names.push_back(name);
  }
  return fmt::to_string(fmt::join(names, ", then "));
}

std::string regions_aimed_at(const RunSetup& setup, std::span<const RunSetup> earlier) {
  // A day that takes its regions over from the last does not know their files.
  for (const RunSetup& other : earlier) {
    if (other.is_scored() && other.kind().basis == Basis::kRegions &&
        std::ranges::equal(fed_back_regions(other), fed_back_regions(setup)))
      return other.target;
  }
  const std::vector<Path>& files = setup.settings.feedback.regions;
  std::vector<std::string> names;
  for (const Mask& region : fed_back_regions(setup)) {
    const std::size_t i = names.size();
    names.push_back(fmt::format(
        "{} ({} voxels)",
        i < files.size() ? files[i].filename().string() : fmt::format("region {}", i + 1),
        region.size()));
  }
  // One file may hold another region on another day.
  const std::string words = setup.kind().name == "difference"
                                ? fmt::to_string(fmt::join(names, " less "))
                                : in_prose(names);
  std::string target = words;
  for (int version = 2; std::ranges::contains(earlier, target, &RunSetup::target); ++version)
    target = fmt::format("{}, version {}", words, version);
  return target;
}

std::string aim_of(const RunSetup& setup, std::span<const RunSetup> earlier) {
  switch (setup.kind().basis) {
    case Basis::kClassifier:
      return classes_aimed_at(setup);
    case Basis::kRegions:
      return regions_aimed_at(setup, earlier);
    case Basis::kRegression:
      return setup.settings.labels.target;
    default:
      return fmt::format("{} in {} (checksum {:08x}){}", script_function(setup.settings),
                         script_path(setup.settings).filename().string(),
                         crc32_of(setup.run->startup->opening.script()),
                         setup.run->target.empty() ? "" : ", for " + setup.run->target);
  }
}

bool was_unblinded(const RunHistory& run, const std::vector<History>& days) {
  const auto volumes = run.volumes();
  const auto is_before_its_end = [&](const History& day) {
    return !volumes.empty() && day.unblinded_unix_time_s &&
           *day.unblinded_unix_time_s < volumes.back()->record.unix_time_s();
  };
  return run.startup->opening.follows_unblinding() || std::ranges::any_of(days, is_before_its_end);
}

}  // namespace

bool RunSetup::is_scored() const {
  return (run->type() == RunType::kFeedback || run->type() == RunType::kTransfer) && model &&
         run->tally.has_signal() && model->reference.regions.size() >= kind().region_count;
}

bool RunSetup::trains_decrease() const {
  const std::vector<double>& range = settings.feedback.range;
  return range.size() == 2 && range[0] > range[1];
}

bool RunSetup::is_like(const RunSetup& other) const {
  return is_scored() && other.is_scored() && &kind() == &other.kind() && arm == other.arm &&
         target == other.target && trains_decrease() == other.trains_decrease() &&
         (!kind().has_window || settings.feedback.window_s == other.settings.feedback.window_s) &&
         std::ranges::equal(fed_back_regions(*this), fed_back_regions(other)) &&
         (kind().basis != Basis::kClassifier || model->classes == other.model->classes);
}

std::vector<RunSetup> setups_of(const std::vector<History>& days) {
  const Blind blind(std::ranges::any_of(days, &History::is_blind));
  std::vector<RunSetup> setups;
  for (const History& day : days) {
    std::map<unsigned, std::shared_ptr<const Model>> models;
    for (const RunHistory& run : day.runs) {
      auto& model = models[run.begin.model()];
      if (!model) model = day.model(run.begin.model());
      RunSetup setup{&day,  &run,
                     model, settings_under(model.get(), run.startup->user),
                     blind, blind.arm_name(run.startup->opening.arm()),
                     "",    was_unblinded(run, days)};
      if (setup.is_scored()) setup.target = aim_of(setup, setups);
      setups.push_back(std::move(setup));
    }
  }
  return setups;
}

}  // namespace boldloop
