#!/bin/bash
# A sweep on Slurm. From the repository's root: sbatch docker/sweep.sbatch ARGUMENTS-OF-RUN
#SBATCH --job-name=fer-bench
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=04:00:00
set -euo pipefail

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token
start_ray=$SLURM_SUBMIT_DIR/docker/start-ray.sh
port=$((20000 + SLURM_JOB_ID % 10000))
mapfile -t nodes < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
address_of() { getent ahostsv4 "$1" | awk 'NR == 1 { print $1 }'; }
on() { srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$1" "${@:2}"; }

# This script runs on the first node, which is the head and hosts the driver. Slurm ends all of it with the job.
head=$(address_of "${nodes[0]}")
"$start_ray" head "$head" --port "$port" --num-cpus "$((SLURM_CPUS_PER_TASK - 1))" --include-dashboard false &
for _ in $(seq 60); do
  ray health-check --address "$head:$port" 2>/dev/null && break
  sleep 2
done
for node in "${nodes[@]:1}"; do
  on "$node" "$start_ray" worker "$(address_of "$node")" "$head:$port" --num-cpus "$SLURM_CPUS_PER_TASK" &
done

# Workers get jobs as they join.
fer-bench run "$@" --address "$head:$port"
