"""What the tools know of a genome: its loci, intervals, reference, build, ploidy and depth."""
