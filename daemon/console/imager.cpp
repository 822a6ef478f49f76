#include "console/imager.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include "design/response.h"

namespace boldloop {

Imager::Imager() {
  // Not the very lowest, since it could then starve while it holds the lock of a queue.
  post(thread_, [] { setpriority(PRIO_PROCESS, gettid(), 10); });
}

Imager::~Imager() {
  thread_.stop();
  thread_.join();
}

void Imager::take(const Watch& watch, std::shared_ptr<const Entry> entry,
                  std::shared_ptr<const Payload> voxels) {
  constexpr int kMaxWaitingVolumes = 100;
  if (!voxels || (!entry->payload && waiting_count_ >= kMaxWaitingVolumes)) return;
  double response = 0;
  for (const Event& event : watch.events().list) {
    if (event.name != kRestName)
      response += modelled_response(event, entry->record.volume().prediction().time_s(),
                                    watch.settings().glm);
  }
  ++waiting_count_;
  post(thread_, [this, entry = std::move(entry), voxels = std::move(voxels), model = watch.model(),
                 response] {
    --waiting_count_;
    try {
      brain_.take(entry->record.volume().prediction(), volume_of(entry->record, *voxels), model,
                  response);
      has_new_volumes_ = true;
    } catch (const std::exception& error) {
      spdlog::warn("the console cannot show a volume: {}", error.what());
    }
  });
}

void Imager::view(const pb::BrainRequest& request, bool is_blind,
                  std::function<void(pb::BrainView)> done) {
  post(thread_,
       [this, request, is_blind, done = std::move(done)] { done(brain_.view(request, is_blind)); });
}

void Imager::survey(const Path& folder, std::function<void(pb::Overview)> done) {
  if (is_surveying_.exchange(true)) return;
  post(thread_, [this, folder, done = std::move(done)] {
    pb::Overview found;
    if (std::exchange(has_new_volumes_, false)) temporal_snr_ = brain_.temporal_snr();
    if (temporal_snr_) found.set_temporal_snr(*temporal_snr_);
    std::error_code error;
    const auto space = std::filesystem::space(folder, error);
    if (!error) found.set_free_disk_bytes(static_cast<double>(space.available));
    is_surveying_ = false;
    done(std::move(found));
  });
}

}  // namespace boldloop
