"""`python -m fer_bench` is the same as `fer-bench`."""

from fer_bench.cli import main

main()
