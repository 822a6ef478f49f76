#pragma once

#include <functional>

#include "decode/model.h"
#include "design/events.h"
#include "proto/feedback.pb.h"
#include "volume/run.h"

namespace boldloop {

// Runs scanner, daemon and stimulus program on three threads, joined by loopback sockets.
// `on_prediction` is called on the caller's thread.
pb::RunSummary rehearse(const Model& model, const Settings& settings,
                        const std::optional<Events>& events, RunReader& run, double speed,
                        const std::function<void(const pb::Prediction&)>& on_prediction);

}  // namespace boldloop
