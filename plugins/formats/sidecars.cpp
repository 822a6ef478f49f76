#include "plugins/formats/sidecars.h"

#include <google/protobuf/struct.pb.h>
#include <spdlog/spdlog.h>

#include <map>

#include "base/bids.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "plugins/formats/scan_file.h"
#include "volume/nifti.h"

namespace boldloop {
namespace {

constexpr double kSameTimeSeconds = 1e-3;

// The fields of several sidecars, of which the last wins. Each refusal names the field's own file.
class SidecarFields {
 public:
  void read(const Path& path) {
    google::protobuf::Struct sidecar;
    about(safe_name(path), [&] { parse_json(read_text(path), sidecar); });
    for (const auto& [key, value] : sidecar.fields()) {
      if (!value.has_null_value()) fields_[key] = {value, safe_name(path)};
    }
  }

  [[nodiscard]] bool has(const std::string& key) const { return fields_.contains(key); }

  [[nodiscard]] const google::protobuf::Value& operator[](const std::string& key) const {
    return has(key) ? fields_.at(key).first : google::protobuf::Value::default_instance();
  }

  [[nodiscard]] double seconds(const std::string& key) const {
    if (has(key) && !(*this)[key].has_number_value()) refuse(key, "is not a number");
    return (*this)[key].number_value();
  }

  [[nodiscard]] std::vector<double> list_of_seconds(const std::string& key) const {
    const auto& values = (*this)[key].list_value().values();
    if (values.empty() || !std::ranges::all_of(values, &google::protobuf::Value::has_number_value))
      refuse(key, "is not a list of numbers");
    std::vector<double> times_s;
    for (const auto& value : values) times_s.push_back(value.number_value());
    return times_s;
  }

  [[noreturn]] void refuse(const std::string& key, const std::string& cause) const {
    throw InputError("{} in {} {}.", key, fields_.at(key).second, cause);
  }

 private:
  std::map<std::string, std::pair<google::protobuf::Value, std::string>> fields_;
};

// boldloop puts volume n at n times the TR, so only such a list can be honoured.
double volume_timing_tr_s(const SidecarFields& fields, int volume_count) {
  const std::string key = "VolumeTiming";
  const auto times_s = fields.list_of_seconds(key);
  if (times_s.size() < 2 || (volume_count > 1 && std::ssize(times_s) != volume_count))
    fields.refuse(key, fmt::format("lists {} times for {} volumes", times_s.size(), volume_count));
  if (std::abs(times_s[0]) > kSameTimeSeconds)
    fields.refuse(key, fmt::format("starts at {:g} s, and not at 0", times_s[0]));
  const double tr_s =
      std::round(1e6 * times_s.back() / static_cast<double>(times_s.size() - 1)) / 1e6;
  for (int i = 0; const double time_s : times_s) {
    if (std::abs(time_s - (i * tr_s)) > 0.02 * std::abs(tr_s)) {
      fields.refuse(key, fmt::format("is uneven: it puts volume {} (from 0) at {:g} s, where one "
                                     "TR throughout would put it at {:g} s",
                                     i, time_s, i * tr_s));
    }
    ++i;
  }
  return tr_s;
}

double sidecar_tr_s(const SidecarFields& fields, const RunInfo& info) {
  double tr_s = info.tr_s;
  std::string source = "the image's header";
  const auto take = [&](const std::string& key, double given_s) {
    if (!is_plausible_tr(given_s))
      fields.refuse(key, fmt::format("gives a TR of {:g} s, which is implausible", given_s));
    if (is_plausible_tr(tr_s) && std::abs(given_s - tr_s) > kSameTimeSeconds)
      fields.refuse(
          key, fmt::format("gives a TR of {:g} s, but {} gives {:g} s", given_s, source, tr_s));
    tr_s = given_s;
    source = key;
  };
  if (fields.has("VolumeTiming"))
    take("VolumeTiming", volume_timing_tr_s(fields, info.volume_count));
  if (fields.has("RepetitionTime")) take("RepetitionTime", fields.seconds("RepetitionTime"));
  if (fields["MRAcquisitionType"].string_value() == "3D" && tr_s > 0 &&
      tr_s < kLongestShotSeconds) {
    fields.refuse("MRAcquisitionType",
                  fmt::format("is 3D, so a TR of {:g} s is one shot's and not a volume's", tr_s));
  }
  // BIDS counts the delay in the TR. One that has no room there was left out of it.
  const double delay_s = fields.seconds("DelayTime");
  double busy_s = 0;
  for (const auto& time : fields["SliceTiming"].list_value().values()) {
    if (time.number_value() < tr_s) busy_s = std::max(busy_s, time.number_value());
  }
  if (delay_s > 0 && tr_s > 0 && busy_s + delay_s > tr_s + kSameTimeSeconds) {
    fields.refuse("DelayTime", fmt::format("is {:g} s, which has no room beside the slices in a "
                                           "TR of {:g} s",
                                           delay_s, tr_s));
  }
  return tr_s;
}

std::vector<double> sidecar_slice_times_s(const SidecarFields& fields, const Path& image,
                                          const RunInfo& info) {
  const std::string key = "SliceTiming", direction_key = "SliceEncodingDirection";
  if (fields["SliceTimingCorrected"].bool_value()) return {};
  if (!fields.has(key)) return info.slice_times_s;
  std::vector<double> times_s = fields.list_of_seconds(key);
  if (fields.has(direction_key)) {
    const std::string direction = fields[direction_key].string_value();
    if (direction != "k" && direction != "k-")
      fields.refuse(direction_key,
                    "is not k or k-, and only slices along the third axis are timed");
    if (direction == "k-") std::ranges::reverse(times_s);
  } else if (info.format == "NIfTI") {
    if (const int axis = read_nifti_header(header_of(image)).slice_dim; axis == 1 || axis == 2) {
      fields.refuse(key,
                    fmt::format("runs along axis {}, by the header's slice_dim, and only slices "
                                "along the third axis are timed",
                                axis));
    }
  }
  if (std::ssize(times_s) != info.grid.size.z())
    fields.refuse(key,
                  fmt::format("lists {} times for {} slices", times_s.size(), info.grid.size.z()));
  return times_s;
}

}  // namespace

TimingProblems apply_sidecars(const Path& image, RunInfo& info, std::vector<Path> shared) {
  std::vector<Path> paths = inherited_files(image, "bold.json");
  shared.push_back(image);
  for (const Path& named_after : shared) {
    if (const auto path = find_companion(named_after, {".json"}); path && !named_after.empty())
      paths.push_back(*path);
  }
  TimingProblems problems;
  SidecarFields fields;
  try {
    for (const Path& path : paths) fields.read(path);
    info.tr_s = sidecar_tr_s(fields, info);
  } catch (const InputError& error) {
    problems.tr =
        fmt::format("{} Correct it, or state the TR with --set run.tr_s=SECONDS.", error.what());
  }
  try {
    info.slice_times_s = sidecar_slice_times_s(fields, image, info);
  } catch (const InputError& error) {
    problems.slice_times = error.what();
  }
  return problems;
}

void apply_sidecars(const Path& image, Pieces& pieces, const Path& only) {
  const Piece& first = pieces.front();
  if (!first.has_image() || first.is_slice() || !first.key_recurs()) return;
  RunInfo info{"",
               from_proto(first.image().grid()),
               static_cast<int>(pieces.size()),
               first.image().tr_s(),
               {first.slice_times_s().begin(), first.slice_times_s().end()},
               "",
               first.format()};
  const bool is_numbered = first.numbering() == Piece::NAME;
  const TimingProblems problems = apply_sidecars(
      image, info,
      is_numbered ? std::vector{image.parent_path() / "bold.json", only, unnumbered(image)}
                  : std::vector<Path>());
  for (Piece& piece : pieces) {
    piece.mutable_image()->set_tr_s(info.tr_s);
    piece.mutable_slice_times_s()->Assign(info.slice_times_s.begin(), info.slice_times_s.end());
    piece.set_tr_problem(problems.tr);
    piece.set_slice_times_problem(problems.slice_times);
  }
}

void settle_timing(const TimingProblems& problems, const Settings& settings, RunInfo& info) {
  const double configured_s = settings.run.tr_s;
  if (!problems.tr.empty() && info.volume_count > 1) {
    if (configured_s <= 0) throw InputError("{}", problems.tr);
    spdlog::warn("{}: using run.tr_s = {:g} s, though {}", info.name, configured_s,
                 problems.tr.substr(0, problems.tr.rfind(". ") + 1));
  } else if (configured_s > 0 && is_plausible_tr(info.tr_s) &&
             std::abs(info.tr_s - configured_s) > kSameTimeSeconds) {
    spdlog::warn("{}: using run.tr_s = {:g} s, though it gives {:g} s.", info.name, configured_s,
                 info.tr_s);
  }
  if (!problems.tr.empty() || configured_s > 0) info.tr_s = configured_s;

  if (const auto& times_s = settings.run.slice_times_s; !times_s.empty()) {
    if (std::ssize(times_s) != info.grid.size.z()) {
      throw InputError("has {} slices, but run.slice_times_s lists {}. Give a time for each.",
                       info.grid.size.z(), times_s.size());
    }
    info.slice_times_s = times_s;
    return;
  }
  if (std::ssize(info.slice_times_s) != info.grid.size.z()) info.slice_times_s.clear();
  std::string problem = problems.slice_times;
  if (problem.empty() && !info.slice_times_s.empty()) {
    const auto [first_s, last_s] = std::ranges::minmax(info.slice_times_s);
    if (!(first_s >= 0 && last_s < (info.tr_s > 0 ? info.tr_s : kMaxTrSeconds))) {
      problem =
          fmt::format("its slice times, from {:g} to {:g}, are not seconds within a TR of {:g} s.",
                      first_s, last_s, info.tr_s);
    }
  }
  if (problem.empty()) return;
  info.slice_times_s.clear();
  if (settings.preprocess.slice_timing)
    throw InputError("{} Correct that, or state the times in run.slice_times_s.", problem);
  spdlog::warn("{}: {} Its slice times are not used.", info.name, problem);
}

}  // namespace boldloop
