"""The benchmark behind `./dev bench`."""
