"""A simulated month: writers (world), their tables and incidents (tables), and a daemon that polls
in lockstep with them (lockstep, run). `python3 -m support.month` prints the detection delays."""
