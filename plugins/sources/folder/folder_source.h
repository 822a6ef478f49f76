#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// A scanner's export folder and all below it.

std::unique_ptr<Source> open_folder_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_folder_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
