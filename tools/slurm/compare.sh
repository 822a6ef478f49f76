#!/usr/bin/env bash
# Runs boldloop compare on a BIDS data set: an array task for each participant, then the group.
# Run it again after a failure, and only the unfinished participants are computed.
set -euo pipefail

if (($# < 2)); then
  cat >&2 <<'TEXT'
Usage: compare.sh BIDS_DIR OUTPUT_DIR [OPTION...]
The options go to boldloop compare. BOLDLOOP names the program, CPUS and MEMORY what each task gets
(4 and 4G), and Slurm's own SBATCH_PARTITION, SBATCH_TIMELIMIT and the like are obeyed.
TEXT
  exit 2
fi
program=$(command -v "${BOLDLOOP:-boldloop}") || {
  echo "boldloop is not on PATH. Set BOLDLOOP to it." >&2
  exit 2
}
data=$1 output=$2
shift 2

shopt -s nullglob
labels=()
for folder in "$data"/sub-*/; do labels+=("$(basename "$folder")"); done
if ((${#labels[@]} == 0)); then
  echo "$data: has no sub-* folders. Give the top folder of a BIDS data set." >&2
  exit 2
fi
mkdir -p "$output/logs"

# The words reach each job as arguments, so no name is ever read as shell code.
submit() { sbatch --parsable --mem="${MEMORY:-4G}" --output="$output/logs/%x-%j.log" "$@"; }
array=$(submit --job-name=participant --array="1-${#labels[@]}" --cpus-per-task="${CPUS:-4}" \
  /dev/stdin "${#labels[@]}" "${labels[@]}" "$program" compare "$data" "$output" participant "$@" <<'JOB'
#!/usr/bin/env bash
label=${*:SLURM_ARRAY_TASK_ID+1:1}
shift $(($1 + 1))
exec "$@" --participant_label "$label" --n_cpus "$SLURM_CPUS_PER_TASK"
JOB
)
# After any outcome, since the group level then names the participants who are missing.
group=$(submit --job-name=group --dependency="afterany:${array%%;*}" \
  /dev/stdin "$program" compare "$data" "$output" group <<'JOB'
#!/usr/bin/env bash
exec "$@"
JOB
)
echo "Submitted job $array for ${#labels[@]} participants and $group for the group. Logs: $output/logs"
