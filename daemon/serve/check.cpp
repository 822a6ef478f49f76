#include "serve/check.h"

#include <spdlog/spdlog.h>

#include <ctime>

#include "base/error.h"
#include "base/statistics.h"
#include "plugins/registry/registry.h"
#include "plugins/transport/asio.h"
#include "session/live/pace.h"
#include "volume/mask.h"

namespace boldloop {
namespace {

using OnFinding = std::function<void(std::string_view, bool, const std::string&)>;

double local_seconds_since_midnight() {
  const auto now = std::chrono::system_clock::now();
  const std::time_t whole = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  if (localtime_r(&whole, &local) == nullptr) return 0;
  return (3600 * local.tm_hour) + (60 * local.tm_min) + local.tm_sec +
         (to_ms(now - std::chrono::system_clock::from_time_t(whole)) / 1000);
}

// Keeps the first volumes of the newest run.
struct Sampler final : SourceListener {
  std::map<int, Arrival> volumes;
  std::vector<double> reading_ms, export_delays_s;

  void on_volume(Arrival arrival) override {
    constexpr double kDaySeconds = 86'400;
    arrival.acknowledge("ok", "");
    if (!volumes.empty() && volumes.begin()->second.run_id != arrival.run_id) volumes.clear();
    reading_ms.push_back(to_ms(Clock::now() - arrival.time));
    if (arrival.acquired_s)
      export_delays_s.push_back(
          std::remainder(local_seconds_since_midnight() - *arrival.acquired_s, kDaySeconds));
    volumes.try_emplace(arrival.index, std::move(arrival));
  }
  void on_run_end(const std::string& /*run_id*/, int /*volume_count*/) override {}
  void on_notice(NoticeKind kind, std::string_view detail) override {
    spdlog::warn("{}: {}", name_of(kind), detail);
  }
};

// `check` returns what it found, or throws what is wrong.
bool try_check(const OnFinding& on_finding, std::string_view subject,
               const std::function<std::string()>& check) {
  try {
    on_finding(subject, true, check());
    return true;
  } catch (const InputError& error) {
    on_finding(subject, false, error.what());
    return false;
  }
}

std::string check_pace(const Sampler& sampler, double tr_s) {
  constexpr double kSlowShare = 1.15;
  const Arrival& first = sampler.volumes.begin()->second;
  const Arrival& last = sampler.volumes.rbegin()->second;
  const int steps = last.index - first.index;
  std::string text = fmt::format("{:.1f} ms to read a volume", quantile(sampler.reading_ms, 0));
  if (steps > 0) {
    const double interval_s = to_ms(last.time - first.time) / 1000 / steps;
    if (interval_s > kSlowShare * tr_s) {
      throw InputError(
          "volumes come every {:.2f} s, slower than the TR of {:g} s, so feedback would fall "
          "behind. Check the reconstruction, the network and the TR.",
          interval_s, tr_s);
    }
    // The first volume is often late, which shortens a few volumes' mean step.
    const Arrival& before = std::next(sampler.volumes.rbegin())->second;
    const double step_s = to_ms(last.time - before.time) / 1000 / (last.index - before.index);
    if (kSlowShare * std::max(interval_s, step_s) < tr_s && !last.is_off_pace && !last.acquired_s &&
        could_be_a_scanners_pace(step_s, tr_s)) {
      throw InputError(
          "volumes come every {:.2f} s, faster than the TR of {:g} s, so labels would be wrong. "
          "Correct the scanner's protocol, or run.tr_s.",
          step_s, tr_s);
    }
    text += fmt::format("; one every {:.2f} s", interval_s);
  }
  if (!sampler.export_delays_s.empty()) {
    text += fmt::format(
        "; {:.2f} s from the start of acquisition, if the scanner's clock agrees with this one",
        quantile(sampler.export_delays_s, 0.5));
  }
  return text;
}

std::string check_model(Decoder& decoder, const PackedVolume& volume, double tr_s) {
  decoder.check_protocol(volume.grid, tr_s);
  Stopwatch stopwatch;
  const Status status = decoder.decode(volume, kMaxRunVolumes - 1, stopwatch);
  if (status != Status::kWarmup) {
    throw InputError(
        "the grid and TR fit, but a volume is {}. That is expected of a phantom; for the "
        "participant, check the model and the slices' placement.",
        name_of(status));
  }
  return "the grid and TR fit, and the head aligns with the model's reference";
}

std::string check_mask(const NamedImage& image, const PackedVolume& volume) {
  Volume head = unpacked(volume);
  const Mask brain = brain_mask(head);
  if (brain.empty())
    throw InputError("the volumes are blank, so {} cannot be checked.", image.name);
  const Mask mask = place_mask(image, {std::move(head), brain}, MaskUse::kSearch);
  const auto inside = std::ranges::count_if(
      mask, [&](int voxel) { return std::ranges::binary_search(brain, voxel); });
  if (2 * inside <= std::ssize(mask)) {
    throw InputError(
        "{}: only {} of its {} voxels in view lie in the brain. Bring it into this session's "
        "scanner coordinates.",
        image.name, inside, mask.size());
  }
  return fmt::format("{} voxels in view, {} of them in the brain", mask.size(), inside);
}

}  // namespace

void run_checks(CheckPlan& plan, const Settings& settings, const OnFinding& on_finding) {
  boost::asio::io_context loop;
  Sampler sampler;
  // All stay open together, so that two of them on one port show.
  std::vector<std::unique_ptr<Sink>> ports;
  const auto is_free = [&](const std::string& url) {
    return ports
               .emplace_back(open_sink(url, {loop, [](const auto&) { return pb::ControlReply(); }}))
               ->url() +
           " is free";
  };
  for (const std::string& url : plan.sinks)
    try_check(on_finding, "sink", [&] { return is_free(url); });
  if (!plan.control.empty())
    try_check(on_finding, "control", [&] { return is_free(plan.control); });
  std::unique_ptr<Source> source;
  if (!try_check(on_finding, "source", [&] {
        source = open_source(plan.source, {loop, sampler, settings});
        return source->url() + " is open";
      }))
    return;

  spdlog::info("waiting up to {:g} s for {} volumes: start a short scan now", plan.timeout_s,
               plan.volume_count);
  const auto work = make_work_guard(loop);
  const auto end = Clock::now() + from_s(plan.timeout_s);
  while (std::ssize(sampler.volumes) < plan.volume_count && loop.run_one_until(end) > 0) {
  }
  if (sampler.volumes.empty()) {
    on_finding(
        "volumes", false,
        fmt::format(
            "none came in {:g} s. Start a functional scan, and check that its export goes to {}.",
            plan.timeout_s, plan.source));
    return;
  }
  Arrival& last = sampler.volumes.rbegin()->second;
  last.volume.grid = configured_grid(last.volume.grid, settings);
  on_finding("volumes", true,
             fmt::format("{} came as {}, with {}", sampler.volumes.size(), last.origin,
                         describe(last.volume.grid)));
  double tr_s = 0;
  if (try_check(on_finding, "TR", [&] {
        if (!last.tr_problem.empty()) throw InputError("{}", last.tr_problem);
        return fmt::format("{:g} s", tr_s = checked_tr_s(last.tr_s, settings.run.tr_s));
      })) {
    try_check(on_finding, "delay", [&] { return check_pace(sampler, tr_s); });
    if (plan.decoder)
      try_check(on_finding, "model", [&] { return check_model(*plan.decoder, last.volume, tr_s); });
  }
  if (plan.mask) try_check(on_finding, "mask", [&] { return check_mask(*plan.mask, last.volume); });
}

}  // namespace boldloop
