"""`--estimate`: what a run will cost, from samples of its reads and a table of rates."""
