"""How fast spiralwatch is, beside its peers: `python -m benchmarks.speed`."""
