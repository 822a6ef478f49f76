#pragma once

#include "train/train.h"

namespace boldloop {

// On standard error: redrawn on a terminal, a few lines in a log.
ProgressListener progress_bar();

}  // namespace boldloop
