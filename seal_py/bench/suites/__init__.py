"""Each suite is a module with `prepare(bench)`, which makes its data, and `run(bench)`, which
yields its figures, plots and notes. The first line of its docstring describes it to users."""
