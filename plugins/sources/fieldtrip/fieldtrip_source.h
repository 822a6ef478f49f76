#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// A FieldTrip buffer that takes what is put into it, and keeps nothing.

std::unique_ptr<Source> open_fieldtrip_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_fieldtrip_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
