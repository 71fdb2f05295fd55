"""The real programs that tests and benchmarks run against. `.ci/install` installs them."""
