#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// MURFI's vSend protocol.

std::unique_ptr<Source> open_murfi_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_murfi_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
