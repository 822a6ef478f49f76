#pragma once

#include "plugins/sinks/context.h"

namespace boldloop {

// AFNI's stream of motion and region means, to a listener such as realtime_receiver.py.
std::unique_ptr<Sink> open_afni_sink(const std::string& url, const SinkContext& context);

}  // namespace boldloop
