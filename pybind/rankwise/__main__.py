"""`python -m rankwise` is the command `rankwise`."""

import sys

if __name__ == "__main__":
    # A file in the working directory must not hide a module that the command needs.
    first = [] if sys.flags.safe_path else [sys.path.pop(0)]
    from rankwise._launcher.command import main

    sys.path[:0] = first
    main()
