#include "base/bids.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cstring>
#include <map>
#include <set>

#include "base/error.h"

namespace boldloop {
namespace {

// From "sub-01_task-a_bold.nii": {sub: 01, task: a}, and "bold.nii" under the empty key.
std::map<std::string, std::string> entities_of(const Path& path) {
  std::vector<std::string> parts;
  boost::split(parts, path.filename().string(), [](char c) { return c == '_'; });
  std::map<std::string, std::string> entities{{"", parts.back()}};
  parts.pop_back();
  for (const std::string& part : parts)
    entities[part.substr(0, part.find('-'))] = part.substr(part.find('-') + 1);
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
  const auto label = [](const std::string& text, const char* prefix) {
    return text.starts_with(prefix) ? text.substr(std::strlen(prefix)) : text;
  };
  const std::string participant = label(query.participant, "sub-");
  const Path home = Path(query.root) / ("sub-" + participant);
  if (std::error_code ignored; !is_directory(home, ignored)) {
    throw InputError("{}: does not exist. Give --participant as it is spelt after sub-.",
                     home.string());
  }
  std::vector<Path> candidates = files_in(home / "func");
  for (const Path& session : files_in(home))
    std::ranges::copy(files_in(session / "func"), std::back_inserter(candidates));

  std::set<std::string> tasks, sessions, echoes;
  std::map<std::tuple<std::size_t, std::string, Path>, Path> runs;  // run-2 before run-10.
  for (const Path& path : candidates) {
    auto entities = entities_of(path);
    if ((entities[""] != "bold.nii" && entities[""] != "bold.nii.gz") ||
        entities["sub"] != participant)
      continue;
    tasks.insert(entities["task"]);
    const bool is_wanted =
        (query.task.empty() || entities["task"] == label(query.task, "task-")) &&
        (entities["part"].empty() || entities["part"] == "mag") &&
        (query.session.empty() || entities["ses"] == label(query.session, "ses-")) &&
        (query.echo == 0 || entities["echo"].empty() ||
         entities["echo"] == std::to_string(query.echo));
    if (!is_wanted) continue;
    sessions.insert(entities["ses"]);
    echoes.insert(entities["echo"]);
    runs[{entities["run"].size(), entities["run"], path}] = path;
  }
  if (runs.empty()) {
    throw InputError("{}: has no BOLD runs of task \"{}\"{}. Its tasks are: {}.", home.string(),
                     query.task, query.session.empty() ? "" : " in that session",
                     tasks.empty() ? "none" : fmt::to_string(fmt::join(tasks, ", ")));
  }
  if (query.task.empty()) require_one(home, tasks, "tasks", "--task");
  require_one(home, sessions, "sessions", "--session");
  require_one(home, echoes, "echoes", "scanner.echo");
  std::vector<Path> paths;
  paths.reserve(runs.size());
  for (const auto& [order, path] : runs) paths.push_back(path);
  return paths;
}

}  // namespace boldloop
