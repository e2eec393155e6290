"""`python -m rankwise` is the command `rankwise`."""

from rankwise._launcher.command import main

if __name__ == "__main__":
    main()
