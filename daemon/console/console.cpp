#include "console/console.h"

#include <spdlog/spdlog.h>

#include <set>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "console/documents.h"
#include "console/health.h"
#include "console/imager.h"
#include "console/metrics.h"
#include "console/stage.h"
#include "console/web_server.h"
#include "session/feedback/kind.h"
#include "session/setup/preflight.h"

namespace boldloop {
namespace {

constexpr std::string_view kParticipantPath = "/participant";

WebServer::Text text_of(const pb::PageMessage& message) {
  return std::make_shared<const std::string>(to_json(message));
}

std::optional<pb::Targets> targets_of(const Study& study, const pb::DaemonStatus& status) {
  if (const Basis basis = feedback_kind(study.settings).basis;
      basis == Basis::kRegions || basis == Basis::kRegression)
    return std::nullopt;
  const bool is_over = !status.plan().empty() && status.next_planned_run() == 0 &&
                       outcome_of(status.run()) != Outcome::kRunning;
  if (is_over) return std::nullopt;
  pb::Targets targets;
  *targets.mutable_classes() = status.classes();
  if (status.classes().empty()) {
    for (const std::string& name : known_classes(study, nullptr)) targets.add_classes(name);
  }
  targets.set_are_planned(std::ranges::any_of(
      study.plan.runs(), [](const RunPlan& run) { return !run.target.empty(); }));
  const bool is_unused = feedback_kind(study.settings).basis == Basis::kScript &&
                         targets.classes().empty() && !targets.are_planned();
  return is_unused ? std::nullopt : std::optional(targets);
}

}  // namespace

// All but its constructor, destructor and later() run on the console's thread.
class Console::Parts {
 public:
  Parts(const Address& address, const Study& study, const History& history, Ask ask)
      : study_(&study),
        ask_(std::move(ask)),
        server_(address, Access(address, study.settings.session.console_token), loop_,
                {[this](auto path) { return get(path); },
                 [this](int page, auto path) { greet(page, path); },
                 [this](int page, const auto& text) { answer(page, text); },
                 [this](int page) { part(page); }}),
        watch_(history) {
    if (const RunHistory* run = history.run()) {
      for (const auto& entry : run->entries) imager_.take(watch_, entry, entry->payload);
    }
    tick();
    thread_ = std::jthread([this] { serve(); });
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { loop_.stop(); }

  void later(std::function<void()> job) { post(loop_, std::move(job)); }
  [[nodiscard]] const std::string& url() const { return server_.url(); }

  void take(const std::shared_ptr<const Entry>& entry, std::shared_ptr<const Payload> voxels) {
    const pb::Record& record = entry->record;
    pb::PageMessage message;
    if (record.has_volume()) {
      *message.mutable_volume() = for_participant(
          record.volume().prediction(), std::max(0.0, unix_time_s() - record.unix_time_s()));
      send(participants_, message);
    }
    watch_.take(entry);
    const Action action = action_of(record.request());
    if (record.has_volume()) {
      imager_.take(watch_, entry, std::move(voxels));
      *message.mutable_prediction() =
          watch_.history().blind().for_operator(record.volume().prediction());
      send(operators_, message);
    } else if (record.has_run_begin() || action == Action::kUnblind) {
      *message.mutable_run() = watch_.run_view(true);
      send(operators_, message);
    } else if (record.has_model() || action == Action::kMarker) {
      send_schedule_soon();
    }

    if (record.has_run_begin() || record.has_run_close() || action == Action::kTarget) send_stage();
    if (action == Action::kTrigger) send_stage_soon();
    if (!record.has_volume() && !is_from_stimulus(action)) refresh();
  }

 private:
  void serve() {
    while (!loop_.stopped()) {
      try {
        loop_.run();
      } catch (const std::exception& error) {
        spdlog::error("the console: {}", error.what());
      }
    }
  }

  // Once for all the markers that have queued up.
  void send_schedule_soon() {
    if (operators_.empty() || std::exchange(is_schedule_due_, true)) return;
    later([this] {
      is_schedule_due_ = false;
      pb::PageMessage message;
      *message.mutable_run() = watch_.run_view(false);
      send(operators_, message);
    });
  }

  // Once for all the triggers that have queued up.
  void send_stage_soon() {
    if (participants_.empty() || std::exchange(is_stage_due_, true)) return;
    later([this] {
      is_stage_due_ = false;
      send_stage();
    });
  }

  void tick() {
    refresh();
    timer_.expires_after(std::chrono::milliseconds(500));
    timer_.async_wait(std::function<void(boost::system::error_code)>([this](auto) { tick(); }));
  }

  // Pages take the overview for the daemon's pulse, so it goes out only when the daemon has
  // answered.
  void refresh() {
    if (std::exchange(is_asking_, true)) return;
    imager_.survey(study_->settings.session.folder, [this](const pb::Overview& found) {
      later([this, found] { survey_ = found; });
    });
    ask_(request_to(Action::kStatus), true, [this](const pb::ControlReply& reply) {
      later([this, status = reply.status()] {
        is_asking_ = false;
        status_ = status;
        send_stage();
        if (operators_.empty()) return;
        pb::PageMessage message;
        *message.mutable_overview() = overview();
        send(operators_, message);
      });
    });
  }

  [[nodiscard]] pb::Overview overview() const {
    pb::Overview overview = survey_;
    *overview.mutable_status() = status_;
    for (const auto& [stage, all_ms] : watch_.latencies_ms)
      (*overview.mutable_latency_ms())[stage] = summarise_latency(all_ms);
    overview.set_session_id(watch_.history().id);
    if (const auto targets = targets_of(*study_, status_)) *overview.mutable_targets() = *targets;
    overview.set_operator_pages(operators_.size());
    overview.set_participant_pages(participants_.size());
    for (const auto& [time_s, notice] : watch_.history().notices.recent) {
      pb::TimedNotice& timed = *overview.add_notices();
      timed.set_unix_time_s(time_s);
      *timed.mutable_notice() = notice;
    }
    judge_health(study_->plan, watch_, unix_time_s(), overview);
    return overview;
  }

  void send_stage() {
    if (participants_.empty()) return;
    pb::PageMessage message;
    *message.mutable_stage() = make_stage(*study_, watch_);
    send(participants_, message);
  }

  void send(const std::set<int>& pages, const pb::PageMessage& message) {
    if (pages.empty()) return;
    const WebServer::Text text = text_of(message);
    for (const int page : pages) server_.send(page, text);
  }

  [[nodiscard]] std::optional<WebServer::Document> get(std::string_view path) const {
    if (path == "/metrics")
      return {{"text/plain; version=0.0.4", as_metrics(watch_.totals, overview())}};
    if (const auto& pictures = study_->screen.pictures(); path.starts_with(kPicturesPath)) {
      const auto found = pictures.find(std::string(path.substr(kPicturesPath.size())));
      if (found != pictures.end()) return {{found->second.media_type, found->second.bytes}};
    }
    if (path != "/" && path != kParticipantPath) return std::nullopt;
    return {{"text/html; charset=utf-8", path == "/" ? operator_page() : participant_page()}};
  }

  void greet(int page, std::string_view path) {
    (path == kParticipantPath ? participants_ : operators_).insert(page);
    refresh();
    pb::PageMessage message;
    if (path != kParticipantPath) {
      *message.mutable_run() = watch_.run_view(true);
      send({page}, message);
      return;
    }
    send_stage();
    for (const pb::StageVolume& volume : latest_for_participant(watch_, unix_time_s())) {
      *message.mutable_volume() = volume;
      send({page}, message);
    }
  }

  void part(int page) {
    operators_.erase(page);
    participants_.erase(page);
  }

  void answer(int page, const std::string& text) {
    pb::PageRequest request;
    try {
      parse_json(text, request);
    } catch (const InputError&) {
      request.Clear();  // The daemon then says which actions there are.
    }
    const auto reply = [this, page](const pb::PageMessage& message) {
      later([this, page, json = text_of(message)] { server_.reply(page, json); });
    };
    if (request.has_brain() && operators_.contains(page)) {
      imager_.view(request.brain(), watch_.history().is_blind(), [reply](pb::BrainView view) {
        pb::PageMessage message;
        *message.mutable_brain() = std::move(view);
        reply(message);
      });
      return;
    }
    ask_(request.control(), operators_.contains(page), [reply](const pb::ControlReply& answer) {
      pb::PageMessage message;
      *message.mutable_reply() = answer;
      reply(message);
    });
  }

  const Study* study_;
  Ask ask_;
  boost::asio::io_context loop_;
  boost::asio::steady_timer timer_{loop_};
  WebServer server_;
  Watch watch_;
  Imager imager_;
  std::set<int> operators_, participants_;
  pb::DaemonStatus status_;
  pb::Overview survey_;
  bool is_asking_ = false, is_schedule_due_ = false, is_stage_due_ = false;
  std::jthread thread_;
};

Console::Console(const std::string& url, const Study& study, const History& history, Ask ask)
    : parts_(std::make_unique<Parts>(parse_address(url, "http"), study, history, std::move(ask))) {}

Console::~Console() = default;

void Console::take(std::shared_ptr<const Entry> entry, std::shared_ptr<const Payload> voxels) {
  parts_->later([parts = parts_.get(), entry = std::move(entry), voxels = std::move(voxels)] {
    parts->take(entry, voxels);
  });
}

std::string Console::url() const { return parts_->url(); }

}  // namespace boldloop
