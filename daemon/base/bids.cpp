#include "base/bids.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <map>
#include <ranges>
#include <set>

#include "base/error.h"

namespace boldloop {
namespace {

using Entities = std::map<std::string, std::string>;

// Indices are numbers, so run-01 is run-1.
Entities::value_type entity_of(const std::string& part) {
  const auto dash = part.find_first_of("-=");
  const std::string key = part.substr(0, dash);
  std::string label = part.substr(dash + 1);
  if ((key == "run" || key == "echo" || key == "res") && !label.empty() &&
      boost::all(label, boost::is_digit()))
    label.erase(0, std::min(label.find_first_not_of('0'), label.size() - 1));
  return {key, label};
}

// From "sub-01_task-a_bold.nii": {sub: 01, task: a}, and "bold.nii" under the empty key.
Entities entities_of(const Path& path) {
  std::vector<std::string> parts;
  boost::split(parts, path.filename().string(), [](char c) { return c == '_'; });
  Entities entities{{"", parts.back()}};
  parts.pop_back();
  for (const std::string& part : parts) entities.insert(entity_of(part));
  return entities;
}

std::vector<Path> files_in(const Path& folder) {
  std::error_code ignored;
  return {std::filesystem::directory_iterator(folder, ignored), {}};
}

void require_one(const Path& home, const std::set<std::string>& found, std::string_view kind,
                 std::string_view option) {
  if (found.size() > 1)
    throw InputError("{}: has the {} {}. Choose one with {}.", home.string(), kind,
                     fmt::join(found, ", "), option);
}

[[noreturn]] void refuse_namesakes(const Path& one, const Path& other) {
  throw InputError("{}: names the same run as {}. Keep only one of them there.", one.string(),
                   other.filename().string());
}

// A name needs one of the labels that are given for each entity.
bool passes(Entities entities, const std::vector<std::string>& filters) {
  std::map<std::string, bool> has_match;
  for (const std::string& filter : filters) {
    const auto [key, label] = entity_of(boost::trim_copy(filter));
    if (filter.find_first_of("-=") == std::string::npos || key.empty() || label.empty() ||
        boost::contains(filter, "_")) {
      throw InputError(
          "--filter {}: is not a key and a label joined by a hyphen. Write it like rec-moco, and "
          "join several with commas.",
          filter);
    }
    has_match[key] |= entities[key] == label || (entities[key].empty() && label == "none");
  }
  return std::ranges::all_of(has_match, [](const auto& each) { return each.second; });
}

// A misspelt part would otherwise only make the runs fewer.
void check_filters(const Path& home, const std::vector<Path>& images, const BidsQuery& query) {
  std::vector<std::string> filters = query.filters;
  std::set<std::string> parts;
  for (const Path& image : images) {
    for (const auto& [key, label] : entities_of(image)) {
      if (!key.empty() && key != "sub") parts.insert(fmt::format("{}-{}", key, label));
    }
    std::erase_if(filters,
                  [&](const auto& filter) { return passes(entities_of(image), {filter}); });
  }
  if (images.empty() || filters.empty()) return;
  throw InputError("{}: none of its runs has {}. Give --filter some of {}, joined by commas.",
                   home.string(), filters.front(), fmt::join(parts, ", "));
}

std::string bare(const std::string& label, std::string_view prefix) {
  return label.starts_with(prefix) ? label.substr(prefix.size()) : label;
}

bool is_wanted(Entities entities, const BidsQuery& query) {
  return (query.task.empty() || entities["task"] == bare(query.task, "task-")) &&
         (entities["part"].empty() || entities["part"] == "mag") &&
         (query.session.empty() || entities["ses"] == bare(query.session, "ses-")) &&
         (query.echo == 0 || entities["echo"].empty() ||
          entities["echo"] == std::to_string(query.echo));
}

std::string conditions_of(const BidsQuery& query) {
  return fmt::format("{}{}{}{}", query.task.empty() ? "" : " of task \"" + query.task + '"',
                     query.session.empty() ? "" : " in that session",
                     query.echo == 0 ? "" : fmt::format(" with scanner.echo = {}", query.echo),
                     query.filters.empty() ? "" : " that pass --filter");
}

// Takes out the entities that tell versions of one scan apart, and gives them as a filter.
std::string take_version(Entities& entities) {
  std::vector<std::string> parts;
  for (const char* key : {"rec", "space", "cohort", "res", "den", "desc"}) {
    if (const auto part = entities.extract(key)) parts.push_back(part.key() + '-' + part.mapped());
  }
  return boost::join(parts, ",");
}

// Two versions of a run in different folds would make any labels look decodable.
std::vector<Path> one_version_each(const std::set<Path>& paths) {
  // By number first, so that run-2 comes before run-10.
  std::map<std::tuple<std::size_t, std::string, Entities>, std::map<std::string, Path>> runs;
  for (const Path& path : paths) {
    Entities entities = entities_of(path);
    const std::string version = take_version(entities), number = entities["run"];
    for (const char* key : {"", "part", "echo"}) entities.erase(key);
    const auto [twin, is_new] = runs[{number.size(), number, entities}].emplace(version, path);
    if (!is_new) refuse_namesakes(path, twin->second);
  }
  std::vector<Path> chosen;
  for (const auto& [run, versions] : runs) {
    const auto& [version, path] = *versions.begin();
    if (versions.size() > 1 && !version.empty()) {
      throw InputError("{}: is one of {} versions of its run. Choose one with --filter {}.",
                       path.string(), versions.size(),
                       fmt::join(std::views::keys(versions), " or --filter "));
    }
    chosen.push_back(path);
  }
  return chosen;
}

}  // namespace

std::vector<Path> inherited_files(const Path& image, std::string_view ending) {
  auto own = entities_of(image);
  if (!own.contains("sub")) return {};
  own[""] = ending;
  std::vector<Path> found;
  std::error_code ignored;
  Path folder = absolute(image, ignored).lexically_normal().parent_path();
  // func, a session, the participant, and the data set.
  for (;; folder = folder.parent_path()) {
    for (const Path& path : files_in(folder)) {
      if (std::ranges::includes(own, entities_of(path))) found.push_back(path);
    }
    const std::string name = folder.filename();
    if (name != "func" && !name.starts_with("ses-") && !name.starts_with("sub-")) break;
  }
  std::ranges::reverse(found);
  std::ranges::stable_sort(found, {}, [](const Path& path) { return entities_of(path).size(); });
  const auto twin = std::ranges::adjacent_find(found, [](const Path& a, const Path& b) {
    return a.parent_path() == b.parent_path() && entities_of(a) == entities_of(b);
  });
  if (twin != found.end()) refuse_namesakes(twin[0], twin[1]);
  return found;
}

std::vector<std::string> find_bids_participants(const Path& root) {
  std::set<std::string> labels;
  for (const Path& path : files_in(root)) {
    const std::string name = path.filename();
    if (std::error_code ignored; name.starts_with("sub-") && is_directory(path, ignored))
      labels.insert(name.substr(4));
  }
  if (labels.empty())
    throw InputError("{}: has no sub-* folders. Give the top folder of a BIDS data set.",
                     root.string());
  return {labels.begin(), labels.end()};
}

Path find_bids_anat(const Path& run) {
  std::set<Path> scans;
  for (const Path& path : files_in(run.parent_path().parent_path() / "anat")) {
    if (const std::string ending = entities_of(path)[""];
        ending == "T1w.nii" || ending == "T1w.nii.gz")
      scans.insert(path);
  }
  return scans.empty() ? Path() : *scans.begin();
}

std::vector<Path> find_bids_runs(const BidsQuery& query) {
  const std::string participant = bare(query.participant, "sub-");
  const Path home = Path(query.root) / ("sub-" + participant);
  if (std::error_code ignored; !is_directory(home, ignored)) {
    throw InputError("{}: does not exist. Give --participant as it is spelt after sub-.",
                     home.string());
  }
  std::vector<Path> candidates = files_in(home / "func");
  for (const Path& session : files_in(home))
    std::ranges::copy(files_in(session / "func"), std::back_inserter(candidates));

  std::erase_if(candidates, [&](const Path& path) {
    auto entities = entities_of(path);
    return (entities[""] != "bold.nii" && entities[""] != "bold.nii.gz") ||
           entities["sub"] != participant;
  });
  check_filters(home, candidates, query);

  std::set<std::string> tasks, passed_tasks, sessions, echoes;
  std::set<Path> runs;
  for (const Path& path : candidates) {
    auto entities = entities_of(path);
    tasks.insert(entities["task"]);
    if (!passes(entities, query.filters)) continue;
    passed_tasks.insert(entities["task"]);
    if (!is_wanted(entities, query)) continue;
    sessions.insert(entities["ses"]);
    echoes.insert(entities["echo"]);
    runs.insert(path);
  }
  if (runs.empty()) {
    throw InputError("{}: has no BOLD runs{}. Its tasks are: {}.", home.string(),
                     conditions_of(query),
                     tasks.empty() ? "none" : fmt::to_string(fmt::join(tasks, ", ")));
  }
  if (query.task.empty()) require_one(home, passed_tasks, "tasks", "--task");
  require_one(home, sessions, "sessions", "--session");
  require_one(home, echoes, "echoes", "scanner.echo");
  return one_version_each(runs);
}

}  // namespace boldloop
