#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// AFNI's real-time image protocol. The URL names the control port.

std::unique_ptr<Source> open_afni_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_afni_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
