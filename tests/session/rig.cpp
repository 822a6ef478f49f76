#include "tests/session/rig.h"

#include <fmt/format.h>

#include "decode/model_file.h"
#include "review/verify.h"

namespace boldloop {
namespace {

class FakeFile final : public Disk {
 public:
  explicit FakeFile(FakeDisk& disk) : disk_(&disk) {}

  [[nodiscard]] std::int64_t size() const override {
    const std::scoped_lock lock(disk_->mutex);
    return std::ssize(disk_->bytes);
  }
  [[nodiscard]] std::string read(std::int64_t offset, std::size_t size) const override {
    const std::scoped_lock lock(disk_->mutex);
    if (disk_->bad_byte >= offset && std::cmp_less(disk_->bad_byte - offset, size))
      throw std::system_error(EIO, std::generic_category());
    return offset < std::ssize(disk_->bytes) ? disk_->bytes.substr(offset, size) : "";
  }
  void write(std::int64_t offset, std::string_view bytes) override {
    const std::scoped_lock lock(disk_->mutex);
    disk_->bytes.resize(std::max(disk_->bytes.size(), offset + bytes.size()));
    disk_->bytes.replace(offset, bytes.size(), bytes);
  }
  void sync() override {
    const std::scoped_lock lock(disk_->mutex);
    if (!disk_->fails_to_sync) {
      disk_->synced_size = disk_->bytes.size();
      return;
    }
    std::fill(disk_->bytes.begin() + static_cast<std::ptrdiff_t>(disk_->synced_size),
              disk_->bytes.end(), '\0');
    throw std::system_error(EIO, std::generic_category());
  }
  void truncate(std::int64_t size) override {
    const std::scoped_lock lock(disk_->mutex);
    disk_->bytes.resize(size);
  }

 private:
  FakeDisk* disk_;
};

class Listener final : public Sink {
 public:
  explicit Listener(std::vector<pb::Feedback>& heard) : heard_(&heard) {}
  void publish(const pb::Feedback& message) override { heard_->push_back(message); }
  [[nodiscard]] std::string url() const override { return "test"; }

 private:
  std::vector<pb::Feedback>* heard_;
};

const std::vector<PackedVolume>& simulated_volumes(int run) {
  static std::map<int, std::vector<PackedVolume>> runs;
  std::vector<PackedVolume>& volumes = runs[run];
  if (!volumes.empty()) return volumes;
  const auto reader = small_simulation().open(run);
  for (int i = 0; i < Rig::kRunVolumes; ++i) volumes.push_back(reader->next());
  return volumes;
}

// A box in the brain, whose place the file's name gives.
NamedImage box_named(const Path& path) {
  Volume volume = unpacked(simulated_volumes(0).front());
  volume.voxels.setZero();
  const int left = path.stem() == "left" ? 12 : 22;
  for (int i = 0; i < 64; ++i)
    volume.voxels[left + (i % 4) + (40 * (14 + (i / 4 % 4) + (40 * (10 + (i / 16)))))] = 1;
  return {path.string(), volume};
}

}  // namespace

DiskOpener FakeDisk::opener() {
  return [this](const Path&, DiskUse) { return std::make_unique<FakeFile>(*this); };
}

Entries FakeDisk::entries() {
  return std::make_shared<JournalFile>("fake", DiskUse::kRead, opener())->scan();
}

void Rig::open(const std::string& config) {
  constexpr double kEpochSeconds = 1.8e9;
  const std::string& text = config.empty() ? config_ : config;
  Study study(read_config(scratch_file("study.toml", "session.folder = \"fake\"\n" + text)),
              box_named);
  const auto post = [this](std::function<void()> job) {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    has_job_.notify_one();
  };
  const auto wall_s = [](Clock::time_point time) {
    return kEpochSeconds + (to_ms(time.time_since_epoch()) / 1000);
  };
  session_ = std::make_unique<Session>(
      std::move(study), Surroundings{post, [this] { return now_; }, wall_s, disk.opener()});
  config_ = text;
}

void Rig::start(const std::string& config) {
  open(config);
  Sinks sinks;
  sinks.push_back(std::make_unique<Listener>(heard));
  session_->open_sinks(std::move(sinks));
  session_->start();
}

void Rig::fail_to_start() {
  open("");
  crash();
}

void Rig::stop() {
  session_->pause();
  crash();
}

void Rig::crash() {
  session_.reset();
  jobs_.clear();
}

void Rig::run_jobs(bool waits) {
  std::unique_lock lock(mutex_);
  if (waits) has_job_.wait(lock, [&] { return !jobs_.empty(); });
  const auto jobs = std::exchange(jobs_, {});
  lock.unlock();
  for (const auto& job : jobs) job();
}

void Rig::wait(double seconds) {
  const auto end = now_ + from_s(seconds);
  while (session_ && session_->deadline().value_or(end) < end) {
    now_ = std::max(now_, session_->deadline().value_or(end));
    session_->pass_time();
  }
  now_ = end;
  if (session_) session_->pass_time();
}

void Rig::settle() {
  while (status().state() == "training") run_jobs(true);
  bool is_recorded = false;
  session_->when_recorded([&] { is_recorded = true; });
  while (!is_recorded) run_jobs(true);
}

void Rig::await(NoticeKind kind) {
  while (notices(kind).empty()) run_jobs(true);
}

Arrival Rig::arrival(int run, int index) {
  series_count_ += index == 0 ? 1 : 0;
  PackedVolume volume = simulated_volumes(run).at(index);
  // No two scans begin with the very same noise.
  if (index == 0) volume.bytes[0] = static_cast<char>(series_count_);
  return {fmt::format("series {}", series_count_), index, kTrSeconds, volume, now_};
}

void Rig::scan(int run, int end, int first) {
  for (int index = first; index < end; ++index) {
    wait(kTrSeconds);
    session_->on_volume(arrival(run, index));
  }
}

void Rig::scan_whole(int run) {
  scan(run);
  wait(30);
  settle();
}

void Rig::scan_field_map(double tr_s) {
  for (int index = 0; index < 3; ++index) {
    wait(tr_s);
    Arrival map = arrival(0, index);
    map.tr_s = tr_s;
    session_->on_volume(std::move(map));
  }
}

pb::ControlReply Rig::ask(const pb::ControlRequest& request) {
  return session_->answer(request, true);
}

pb::ControlReply Rig::ctl(Action action, unsigned run, const std::string& name) {
  pb::ControlRequest request = request_to(action);
  request.set_run(run);
  request.set_name(name);
  return ask(request);
}

std::vector<pb::Prediction> Rig::predictions(unsigned run) const {
  std::vector<pb::Prediction> found;
  for (const pb::Feedback& message : heard) {
    if (message.prediction().run() == run) found.push_back(message.prediction());
  }
  return found;
}

int Rig::feedback_count(unsigned run) const {
  return static_cast<int>(std::ranges::count_if(predictions(run), &pb::Prediction::has_feedback));
}

std::vector<std::string> Rig::notices(NoticeKind kind) const {
  std::vector<std::string> details;
  for (const pb::Feedback& message : heard) {
    if (message.has_notice() && kind_of(message.notice()) == kind)
      details.push_back(message.notice().detail());
  }
  return details;
}

History Rig::recorded() {
  if (session_) settle();
  History history;
  for (const auto& entry : disk.entries()) history.apply(entry);
  return history;
}

int Rig::differing_count() {
  const History history = recorded();
  int count = 0;
  for (const RunHistory& run : history.runs) count += verify_run(history, run).differing_count;
  return count;
}

std::string toml_path(const Path& path) { return fmt::format("\"{}\"", path.string()); }

Path events_file(int run) {
  return scratch_file(fmt::format("run-{}.tsv", run), to_tsv(small_simulation().events(run)));
}

std::string plan_of(std::string_view types) {
  const std::map<char, RunType> named{
      {'t', RunType::kTraining}, {'f', RunType::kFeedback}, {'x', RunType::kTransfer}};
  std::string text = "session.runs = [";
  for (int run = 0; const char letter : types)
    text += fmt::format("{{type = \"{}\", events = {}}},", name_of(named.at(letter)),
                        toml_path(events_file(run++)));
  return text + "]\n";
}

std::string with_model(const Model& model) {
  return fmt::format("session.model = {}\n",
                     toml_path(scratch_file("given.model", serialise(model))));
}

std::string with_region(std::string_view side) {
  return fmt::format("feedback.kind = \"region\"\nfeedback.regions = [\"{}.nii\"]\n", side);
}

}  // namespace boldloop
