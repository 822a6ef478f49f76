#pragma once

#include <atomic>

#include "console/brain.h"
#include "console/watch.h"
#include "plugins/transport/asio.h"

namespace boldloop {

// The console's slow work, on a thread of low priority. Callbacks come on that thread.
class Imager {
 public:
  Imager();
  ~Imager();

  // Of the watch's latest run. Voxels that are not on disk are passed over if too many wait.
  void take(const Watch& watch, std::shared_ptr<const Entry> entry,
            std::shared_ptr<const Payload> voxels);

  void view(const pb::BrainRequest& request, bool is_blind,
            std::function<void(pb::BrainView)> done);

  // For the overview: the temporal SNR, and the space that is free in the folder.
  void survey(const Path& folder, std::function<void(pb::Overview)> done);

 private:
  Brain brain_;
  std::atomic<int> waiting_count_ = 0;
  std::atomic<bool> is_surveying_ = false;
  std::optional<double> temporal_snr_;
  bool has_new_volumes_ = false;
  boost::asio::thread_pool thread_{1};
};

}  // namespace boldloop
