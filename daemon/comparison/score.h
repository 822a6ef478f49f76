#pragma once

#include "proto/comparison.pb.h"
#include "train/folds.h"
#include "train/search.h"

namespace boldloop {

using FoldScores = google::protobuf::RepeatedPtrField<pb::FoldScore>;

// For each class: the fold's test samples, and the unanswered ones that belong with them.
Eigen::ArrayXi tested_counts(const Samples& samples, const Fold& fold);

// Searches and fits as train does, and decodes the test samples with the live classifier.
pb::FoldScore score_fold(const Samples& samples, const Fold& fold, const Settings& settings);

// Balanced, so that a classifier gains nothing by naming the largest class.
double accuracy_of(const pb::FoldScore& fold);
double plain_accuracy_of(const pb::FoldScore& fold);

// All folds as one: counts are summed, and the other figures averaged.
pb::FoldScore pooled(const FoldScores& folds);

// The indices of these accuracies, from the best down. Of equals, the earliest comes first.
std::vector<int> ranked(const std::vector<double>& accuracies);

}  // namespace boldloop
