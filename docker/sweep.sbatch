#!/bin/bash
# A sweep on Slurm. With fer_bench's environment active: sbatch docker/sweep.sbatch ARGUMENTS-OF-RUN
# Options given to sbatch override the lines below. After a cancel or a time-out, submit it again to resume.
#SBATCH --job-name=fer-bench
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
set -euo pipefail

# The address by which Slurm reaches this node. Debian resolves a host's own name to loopback.
own_address() {
  local name
  name=$(sinfo --noheader --Node --nodes="$SLURMD_NODENAME" --format=%o | sort -u)
  { getent ahostsv4 "$name"; hostname -I; } | awk '$1 !~ /^127\./ && !found++ { print $1 }'
}

# Ray sees the whole node, so it is told this job's part. $1 is 1 on the node that also runs the driver.
ray_limits() {
  local cores=$SLURM_CPUS_PER_TASK megabytes=${SLURM_MEM_PER_NODE:-0}
  if [ -n "${SLURM_MEM_PER_CPU:-}" ]; then megabytes=$((SLURM_MEM_PER_CPU * cores)); fi
  # The driver keeps a core, unless that would leave none for the jobs.
  if ((cores > 1 || SLURM_JOB_NUM_NODES > 1)); then cores=$((cores - $1)); fi
  # --mem=0 asks for all of the node's memory, which Ray can find out itself.
  if ((megabytes > 0)); then
    # Ray's own processes get 1 GiB, the features a quarter, the driver another, and jobs the rest.
    local quarter=$((megabytes / 4))
    local for_jobs=$((megabytes - 1024 - quarter - $1 * quarter))
    if ((for_jobs < 1024)); then
      echo "Error: $megabytes MB a node is too little. Ask for --mem=4G or more." >&2
      return 1
    fi
    if ((cores > for_jobs / 1024)); then
      cores=$((for_jobs / 1024))
      echo "$SLURMD_NODENAME has memory for jobs on only $cores of its cores, at 1 GiB each. Raise --mem." >&2
    fi
    printf '%s ' --memory $((for_jobs << 20)) --object-store-memory $((quarter << 20))
  fi
  echo --num-cpus "$cores"
}

# Runs a Ray node until it is signalled, and prints the head's address once it is up. Arguments: head, or worker ADDRESS.
# Its folder is its own and every port is a free one, so that several jobs can share a node.
ray_node() {
  local limits
  limits=$(ray_limits "$([ "$1" = head ] && echo 1 || echo 0)") || exit
  # Not in TMPDIR, whose path may be too long for Ray's sockets.
  scratch=$(mktemp -d /tmp/fer-bench.XXXXXX)
  trap 'rm -rf "$scratch"' EXIT
  trap 'trap "" TERM URG; kill "${ray:-}" 2>/dev/null; wait; exit 0' TERM URG
  # Ray gives up after 30 seconds, which a busy node or a cold shared disk can take.
  for _ in 1 2 3; do
    # shellcheck disable=SC2086
    TMPDIR=$scratch sh "$START_RAY" "$1" "$(own_address)" "${@:2}" $limits --temp-dir "$scratch" \
      --min-worker-port 0 --max-worker-port 0 --dashboard-agent-listen-port 0 >"$scratch/log" 2>&1 &
    ray=$!
    while kill -0 "$ray" 2>/dev/null; do
      if [ -s "$scratch/ray_current_cluster" ]; then break 2; fi
      sleep 0.2
    done
  done
  awk 1 "$scratch/ray_current_cluster" 2>/dev/null
  wait "$ray"
  echo "Ray ended on $SLURMD_NODENAME:" >&2
  tail -n 30 "$scratch/log" "$scratch/session_latest/logs/raylet.err" >&2
  exit 1
}

stop_ray() {
  trap '' TERM
  # This reaches the other nodes only. Slurm would log SIGTERM as a cancel, even after a sweep that went well.
  scancel --signal=URG "$SLURM_JOB_ID" 2>/dev/null || true
  kill "$head_process" 2>/dev/null || true
  # The nodes' output ends when they have cleaned up.
  timeout 20 sh -c 'cat <&3; cat <&4' >/dev/null || true
}

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
START_RAY=$(python -c 'from importlib.resources import files; print(files("fer_bench.docker") / "start-ray.sh")')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token START_RAY

# This node is the head, and runs the driver. Ray insists on a port for ray:// clients, and will not pick one.
free_port=$(python -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
exec 3< <(set +e; ray_node head --port 0 --ray-client-server-port "$free_port" --include-dashboard false) 4</dev/null
head_process=$!
trap stop_ray EXIT
# Slurm's SIGTERM goes to the driver too. With a trap set, this script waits for it to end.
trap 'exit 130' TERM
read -r -u 3 head

others=$((SLURM_JOB_NUM_NODES - 1))
if ((others > 0)); then
  exec 4< <(exec srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" --input=none \
    --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --wait=0 \
    bash -c "$(declare -f own_address ray_limits ray_node); ray_node worker $head")
  # Jobs are spread over the cores that are there at the start. A node that is late still gets work.
  for _ in $(seq "$others"); do read -r -u 4 -t 120 || break; done
fi

fer-bench run "$@" --address "$head"
