// One for each file in this folder. kind.cpp lists them.
#pragma once

#include "session/feedback/kind.h"

namespace boldloop {

FeedbackKind correlation_feedback();
FeedbackKind difference_feedback();
FeedbackKind distance_feedback();
FeedbackKind evidence_feedback();
FeedbackKind probability_feedback();
FeedbackKind python_feedback();
FeedbackKind region_feedback();
FeedbackKind value_feedback();

}  // namespace boldloop
