#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace boldloop {

struct BidsQuery {
  std::string root, participant, task, session;
  std::vector<std::string> filters;  // Such as rec-moco, or rec-none for names without one.
  int echo = 0;
};

// Their labels, without "sub-", sorted.
std::vector<std::string> find_bids_participants(const Path& root);

// The first T1-weighted scan of this run's session; empty if there is none.
Path find_bids_anat(const Path& run);

// The magnitude BOLD images of one participant, task and session, in the order of their runs.
// Of several versions of a run it takes the plain one, and without that it asks.
std::vector<Path> find_bids_runs(const BidsQuery& query);

// The files with this ending, such as "events.tsv", that apply to an image by BIDS's inheritance
// principle, from the most general to the most specific. None if its name is not a BIDS one.
std::vector<Path> inherited_files(const Path& image, std::string_view ending);

}  // namespace boldloop
