#!/bin/sh
# Starts one Ray node in the foreground, with token auth on and Ray's calls to the outside off.
#   start-ray.sh head OWN_ADDRESS [ray start options]
#   start-ray.sh worker OWN_ADDRESS HEAD_ADDRESS:PORT [ray start options]
set -eu
: "${RAY_AUTH_TOKEN:?give every node and the driver the same secret in RAY_AUTH_TOKEN}"
role=${1:?say head or worker}
own=${2:?give the address of this node}
shift 2

# Without this file in HOME, the head asks cloud metadata addresses who hosts it.
PYTHONUSERBASE=${PYTHONUSERBASE:-$HOME/.local}
XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
HOME=$(mktemp -d)
printf 'provider:\n  type: local\n' >"$HOME/ray_bootstrap_config.yaml"
export HOME PYTHONUSERBASE XDG_CACHE_HOME RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
# With statistics off, the head still sends one report that says so.
export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
# The head forks a server for each ray:// client, and gRPC's fork handlers crash some of those.
export GRPC_ENABLE_FORK_SUPPORT=0
# On SIGTERM, stop at once: a job goes on from its journal, so there is nothing to wait for.
export RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=0

case $role in
  head) exec ray start --block --node-ip-address "$own" --head --disable-usage-stats "$@" ;;
  worker) exec ray start --block --node-ip-address "$own" --address "$@" ;;
  *) echo "say head or worker, not $role" >&2; exit 2 ;;
esac
