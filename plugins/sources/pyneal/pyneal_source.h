#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// Pyneal's scanner socket.

std::unique_ptr<Source> open_pyneal_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_pyneal_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
