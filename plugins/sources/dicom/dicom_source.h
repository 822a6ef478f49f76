#pragma once

#include "plugins/sources/context.h"

namespace boldloop {

// A DICOM storage receiver.

std::unique_ptr<Source> open_dicom_source(const std::string& url, const SourceContext& context);
std::unique_ptr<Sender> open_dicom_sender(const std::string& url, const SenderOptions& options);

}  // namespace boldloop
