"""One module for each format of file that holds other files or GPU code."""
