"""Built-in sweeps and named pipelines, shipped as `fer_bench.search_spaces`."""
