"""`python -m rankwise`."""

from rankwise._launcher.report import print_report

if __name__ == "__main__":
    print_report()
