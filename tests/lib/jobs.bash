# Ranks without a launcher: the variables that Slurm's srun would set.

# as_rank RANK SIZE COMMAND...: in step $STEP of job 77.
as_rank() {
	SLURM_JOB_ID=77 SLURM_STEP_ID=${STEP:-0} SLURM_PROCID=$1 SLURM_STEP_NUM_TASKS=$2 "${@:3}"
}

build_team() {
	cc -O1 -g -fopenmp -o team "$WORKLOADS/team.c"
	export OMP_NUM_THREADS=1 OMP_WAIT_POLICY=passive
}

# The pids of this test's collectors.
collectors() {
	pgrep -f "opd .*--job=.*--session-dir=$WORK/"
}

no_collector() {
	! collectors
}

# seconds_of SPECIFICATION...: the time sampled in it.
seconds_of() {
	rows 'map(.weight) | add / 1e9' "$@"
}

# Programs of these tests leave their pids in files named *.pid.
kill_programs() {
	local file
	for file in "$WORK"/*.pid; do
		[[ -s $file && $(readlink "/proc/$(<"$file")/cwd") == "$WORK" ]] || continue
		kill -KILL "$(<"$file")" || true
	done
}

# For sh -c: computes for $1 seconds, makes NAME.done, and waits to be killed. $0 is NAME.
# shellcheck disable=SC2016,SC2034
LINGER='echo $$ >$0.pid; exec ./team $1 $0.done'
