"""The parts of ufuncs that are written in Python, and other libraries' loops."""
