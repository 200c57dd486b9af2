"""skprior's defaults against their peers, in quality and speed. See docs/results.md."""
