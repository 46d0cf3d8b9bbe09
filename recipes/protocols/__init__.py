"""The benchmarks that score the presets."""
