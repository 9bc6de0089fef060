# One image for the Ray head, the workers, the driver and MLflow. Build it from the folder above this one,
# which is the repository's root or holds fer_bench's wheel.
FROM python:3.11-slim

# Mounted, not copied, so that nothing else in that folder stays in a layer.
RUN --mount=type=bind,target=/src,rw \
    package=$(ls /src/fer_bench-*.whl 2>/dev/null || echo /src) \
    && touch /src/constraints.txt \
    && pip install --no-cache-dir --constraint /src/constraints.txt "${package}[cluster]" \
    && install -m 755 /src/docker/start-ray.sh /usr/local/bin/ \
    && useradd --create-home --uid 1000 bench \
    && install -d -o bench /results /artifacts /home/bench/.cache

# KubeRay runs `ray start` itself, so the image has the settings that start-ray.sh makes and explains.
RUN printf 'provider:\n  type: local\n' >/home/bench/ray_bootstrap_config.yaml
ENV RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ GRPC_ENABLE_FORK_SUPPORT=0

USER 1000
WORKDIR /results
ENV HOME=/home/bench MLFLOW_DISABLE_TELEMETRY=true
CMD ["fer-bench", "--help"]
