"""Takes a path apart, through archives and host binaries, into the members that kernel readers look at."""
