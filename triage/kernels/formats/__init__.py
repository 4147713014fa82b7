"""One module or package per format; each defines FORMAT."""
