#include "volume/run.h"

#include "base/error.h"
#include "base/settings.h"

namespace boldloop {

double checked_tr_s(double stored_s, double configured_s) {
  const double tr_s = configured_s > 0 ? configured_s : stored_s;
  if (tr_s == 0) throw InputError("gives no TR. State it with --set run.tr_s=SECONDS.");
  if (!(tr_s >= kMinTrSeconds && tr_s <= kMaxTrSeconds)) {
    throw InputError(
        "a TR of {:g} s is implausible: it must be from {} to {} s. State the right one with "
        "--set run.tr_s=SECONDS.",
        tr_s, kMinTrSeconds, kMaxTrSeconds);
  }
  return tr_s;
}

Volume first_kept_volume(RunReader& run, int discard_volumes) {
  if (run.info.volume_count <= discard_volumes) {
    throw InputError("{}: has {} volumes, and run.discard_volumes = {} leaves none. Lower it.",
                     run.info.name, run.info.volume_count, discard_volumes);
  }
  for (int i = 0; i < discard_volumes; ++i) run.next();
  Volume volume;
  unpack(run.next(), volume);
  return volume;
}

}  // namespace boldloop
