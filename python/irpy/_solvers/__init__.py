"""SMT solvers, run in a worker process, so that one which hangs or crashes can be ended alone."""
