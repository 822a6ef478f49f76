#include "session/setup/allocation.h"

#include <algorithm>
#include <random>
#include <set>

#include "base/error.h"
#include "base/gzip.h"
#include "base/text.h"

namespace boldloop {
namespace {

std::uint32_t pad_of(const pb::Allocation::Participant& participant) {
  return static_cast<std::uint32_t>(
      std::mt19937_64(participant.salt() + crc32_of(participant.name()))());
}

}  // namespace

std::string seal_allocation(const std::vector<std::string>& participants,
                            const std::vector<pb::Arm>& arms) {
  std::random_device random;
  pb::Allocation allocation;
  for (const pb::Arm arm : std::set(arms.begin(), arms.end())) allocation.add_arms(arm);
  if (allocation.arms_size() < 2) throw InputError("one arm blinds nobody. Give at least two.");
  std::set<std::string> seen;
  std::vector<pb::Arm> block;
  for (const std::string& name : participants) {
    if (name.empty() || !is_plain_text(name) || !seen.insert(fold_case(name)).second)
      throw InputError(
          "the participant \"{}\" is empty, not text or listed twice. Correct the list.", name);
    if (block.empty()) {
      // Each arm twice, so that knowing one participant's arm does not give the next one's.
      block = arms;
      block.insert(block.end(), arms.begin(), arms.end());
      std::ranges::shuffle(block, random);
    }
    pb::Allocation::Participant& participant = *allocation.add_participants();
    participant.set_name(name);
    participant.set_salt(std::uniform_int_distribution<std::uint64_t>()(random));
    participant.set_sealed_arm(pad_of(participant) ^ static_cast<std::uint32_t>(block.back()));
    block.pop_back();
  }
  allocation.set_crc32(crc32_of(allocation.SerializeAsString()));
  return allocation.SerializeAsString();
}

pb::Allocation read_allocation(const Path& path) {
  return about(path.string(), [&] {
    pb::Allocation allocation;
    const bool is_whole = allocation.ParseFromString(read_file(path, 1 << 20));
    const std::uint32_t crc32 = allocation.crc32();
    allocation.clear_crc32();
    if (!is_whole || allocation.arms().empty() || crc32 != crc32_of(allocation.SerializeAsString()))
      throw InputError(
          "is not a sealed allocation, or has been changed. Give the file that boldloop allocate "
          "wrote.");
    return allocation;
  });
}

pb::Arm unseal(const pb::Allocation::Participant& participant) {
  return static_cast<pb::Arm>((pad_of(participant) ^ participant.sealed_arm()) % pb::Arm_ARRAYSIZE);
}

}  // namespace boldloop
