"""The benchmarks of `make bench`. Each yields rows: the measure, its result beside its baseline, and its target."""
