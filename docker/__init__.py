"""The cluster launchers, shipped as `fer_bench.docker`."""
