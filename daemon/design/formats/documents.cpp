#include <fcntl.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>
#include <map>

#include "base/child_process.h"
#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"
#include "design/formats/formats.h"
#include "design/formats/log.h"

namespace boldloop {
namespace {

// Its libraries take longer to load than boldloop takes to start, and may crash on a damaged file.
constexpr std::string_view kImporter = "boldloop-import";
constexpr std::size_t kMaxImportedBytes = 16 << 20;

// What the importer prints. `kind` is "workbook" or "conditions".
std::string import_document(const std::string& kind, const Path& path) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category());
  File output(fdopen(ends[0], "rb")), childs_end(fdopen(ends[1], "wb"));
  const pid_t child = spawn(helper_program(kImporter), {kind, path}, {.output = ends[1]});
  childs_end.reset();

  std::string text(kMaxImportedBytes, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), output.get()));
  output.reset();
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2) throw InputError("{}", text);
  if (status != 0 || text.size() == kMaxImportedBytes)
    throw InputError("is damaged, or far larger than a run's events. Save them as a text table.");
  return text;
}

Events workbook_events(const EventsFile& file) {
  std::vector<std::string> parts;  // Each sheet's name, and then its cells.
  boost::split(parts, import_document("workbook", file.path), [](char c) { return c == '\0'; });
  std::map<std::string, std::string> sheets;
  std::vector<std::string> names;
  for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
    names.push_back(parts[i]);
    if (file.part.empty() ? find_event_log(parts[i + 1], file).has_value()
                          : fold_case(parts[i]) == fold_case(file.part))
      sheets[parts[i]] = parts[i + 1];
  }
  if (sheets.size() > 1 || (sheets.empty() && !file.part.empty())) {
    throw InputError("has the sheets {}. Choose this run's, as {}#{}.", fmt::join(names, ", "),
                     file.path.filename().string(),
                     sheets.empty() ? "SHEET" : sheets.begin()->first);
  }
  if (const auto events =
          sheets.empty() ? std::nullopt : parse_event_table(sheets.begin()->second, file))
    return *events;
  throw InputError(
      "has no sheet with an \"{}\" column. Add a header, or name its columns with "
      "events.onset_column and the like.",
      file.settings->events.onset_column);
}

// SPM is told elsewhere whether they are seconds or scans. So they count as seconds only where the
// run's length rules scans out.
void check_spm_unit(const Events& events, const EventsFile& file) {
  constexpr double kLeastShare = 0.6, kMostShare = 1.1;
  constexpr std::string_view kRemedy = R"(Set events.time_unit to "s" or "volumes".)";
  if (file.tr_s == 0) {
    spdlog::warn("{}: its times are shown as seconds, but may be scans. {}", file.path.string(),
                 kRemedy);
    return;
  }
  double end = 0;
  for (const Event& event : events.list) end = std::max(end, event.onset_s + event.duration_s);
  const int count = file.place.volume_count;
  const bool fits_as_seconds = end >= kLeastShare * count * file.tr_s;
  if (count > 0 && (file.tr_s == 1 || end > kMostShare * count ||
                    (fits_as_seconds && end < kLeastShare * count)))
    return;
  throw InputError("does not say whether its times, which end at {:g}, are seconds or scans. {}",
                   end, kRemedy);
}

Events spm_events(EventsFile file) {
  refuse_part(file);
  refuse_start_keys(file);
  Settings settings = *file.settings;
  settings.events = {};
  settings.events.time_unit = file.settings->events.time_unit;
  settings.events.duration_s = file.settings->events.duration_s;
  file.settings = &settings;
  const Events events =
      parse_event_table(import_document("conditions", file.path), file).value_or(Events{});
  if (settings.events.time_unit == "auto") check_spm_unit(events, file);
  return events;
}

}  // namespace

std::optional<Events> read_event_document(const EventsFile& file) {
  std::string first(8, '\0');
  // A pipe can be read only once.
  if (std::error_code ignored; !is_regular_file(file.path, ignored)) return std::nullopt;
  first.resize(InputStream(file.path).read(first));
  if (first.starts_with("PK\3\4")) return workbook_events(file);
  if (first == "MATLAB 5" || first == "MATLAB 7") return spm_events(file);
  if (first.starts_with("\xd0\xcf\x11\xe0")) {
    throw InputError(
        "is an old Excel workbook or an E-Prime data file, which boldloop does not read. Save it "
        "as .xlsx, or export it as text.");
  }
  return std::nullopt;
}

}  // namespace boldloop
