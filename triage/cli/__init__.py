"""The command line. Each command has a module, which parses its options and calls one job."""
