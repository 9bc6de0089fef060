# One image for the Ray head, the workers, the driver and MLflow. Build it from the repository's root.
FROM python:3.11-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[cluster]' \
    && install -m 755 /src/docker/start-ray.sh /usr/local/bin/ \
    && rm -rf /src \
    && useradd --create-home --uid 1000 bench \
    && install -d -o bench /results /artifacts /home/bench/.cache

USER 1000
WORKDIR /results
ENV HOME=/home/bench MLFLOW_DISABLE_TELEMETRY=true RAY_USAGE_STATS_ENABLED=0
CMD ["fer-bench", "--help"]
