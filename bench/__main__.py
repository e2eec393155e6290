"""Times rankwise against NumPy and other libraries, and checks every result against NumPy."""

import argparse
import importlib.util
import sys
from fnmatch import fnmatch
from pathlib import Path

from bench import report
from bench.candidate import Candidate
from bench.measure import Row, measure, memory_bandwidth
from bench.workloads import SETS, Workload


def all_candidates(cores: int) -> dict[str, Candidate]:
    candidates = {
        "threads": Candidate(f"rankwise 1x{cores}", "rankwise", 1, cores),
        "ranks": Candidate(f"rankwise {cores}x1", "rankwise", cores, 1),
        "numpy": Candidate(report.NUMPY, "numpy", 1, 1),
        "mpi4py": Candidate("mpi4py", "mpi4py", cores, 1),
        "numba": Candidate("Numba", "numba", 1, cores),
        "numexpr": Candidate("numexpr", "numexpr", 1, cores),
        "dask": Candidate("dask", "dask", 1, cores),
    }
    if importlib.util.find_spec("heat"):
        candidates["heat"] = Candidate("Heat", "heat", cores, 1)
    return candidates


def element_count(text: str) -> int:
    base, _, power = text.partition("^")
    return int(float(base)) ** int(power or 1)


def package_folder(text: str) -> Path:
    for folder in (Path(text, "build", "python"), Path(text)):
        if any(folder.glob("rankwise/_core*.so")):
            return folder.resolve()
    raise argparse.ArgumentTypeError(f"no built rankwise in {text} or {text}/build/python")


def in_other_build(ours: Candidate, folder: Path) -> Candidate:
    name = f"{report.OTHER_BUILD} {report.short_name(ours)}"
    environment = {"PYTHONPATH": str(folder)}
    return Candidate(name, ours.module, ours.ranks, ours.threads, ours.worker, environment)


def parse_options() -> tuple[argparse.Namespace, dict[str, list[Workload]]]:
    parser = argparse.ArgumentParser("./dev bench", description=__doc__)
    add, names = parser.add_argument, list(all_candidates(2))
    add("--sets", nargs="+", choices=SETS, help="default: peers; the others face NumPy only")
    add("-w", "--workloads", nargs="+", metavar="NAME", help="names or patterns, from any set")
    add("-p", "--peers", nargs="+", choices=names, default=names, help="rankwise: threads, ranks")
    add("--size", type=element_count, default=2**25, help="elements, as 1e6 or 2^25 (default)")
    add("--repeats", type=int, default=9, help="turns for each candidate (default: 9)")
    add("--cores", type=int, default=2, help="default: 2")
    add("--against", type=package_folder, metavar="FOLDER", help="also time another build")
    add("--list", action="store_true", help="print the workloads' names")
    add("--write", action="store_true", help="rewrite the tables and the chart in docs/")
    options = parser.parse_args()
    if options.size < 1000 or options.repeats < 1 or options.cores < 2:
        parser.error("the least --size is 1000, the least --repeats 1, and the least --cores 2")
    if options.write and (options.workloads or options.against):
        parser.error("--write replaces whole tables, so it goes with no --workloads or --against")
    sets = options.sets or (SETS if options.workloads or options.list else ["peers"])
    chosen = {name: SETS[name](options.size) for name in sets}
    patterns = options.workloads or ["*"]
    for pattern in patterns:
        if not any(fnmatch(each.name, pattern) for group in chosen.values() for each in group):
            parser.error(f"no workload matches '{pattern}'; see --list")
    return options, {
        name: picked
        for name, group in chosen.items()
        if (picked := [each for each in group if any(fnmatch(each.name, p) for p in patterns)])
    }


def run_set(
    name: str, workloads: list[Workload], candidates: list[Candidate], options: argparse.Namespace
) -> list[Row]:
    rows = []
    for workload in workloads:
        print(f"timing {workload.name}", file=sys.stderr, flush=True)
        rows.append(measure(workload, options.size, candidates, options.repeats))
    parts = [
        report.conditions(candidates, options.size, options.cores, options.repeats),
        report.times_table(rows, candidates, narrow=options.write),
    ]
    if options.against:
        parts.append(report.builds_table(rows, candidates))
    elif name == "peers":
        bandwidth = memory_bandwidth(options.size, options.cores)
        parts.append(f"The measured memory bandwidth is {bandwidth / 1e9:.1f} GB/s.")
        parts.append(report.peers_table(rows, candidates, bandwidth))
    text = "\n\n".join(filter(None, [*parts, report.failures(rows)]))
    print(f"\n{text}\n")
    if options.write and name != "sizes":
        report.write_section(name, text)
        if name == "peers":
            report.write_chart(rows, candidates)
    return rows


def main() -> int:
    options, chosen = parse_options()
    if options.list:
        for name, workloads in chosen.items():
            print(f"{name}: {' '.join(each.name for each in workloads)}")
        return 0
    candidates = [c for key, c in all_candidates(options.cores).items() if key in options.peers]
    if options.against:
        candidates += [in_other_build(each, options.against) for each in candidates if each.ours]
    against_numpy = [each for each in candidates if each.ours or each.name == report.NUMPY]
    rows = []
    try:
        for name, workloads in chosen.items():
            rows += run_set(
                name, workloads, candidates if name == "peers" else against_numpy, options
            )
    finally:
        for candidate in candidates:
            candidate.stop()
    return int(any(row.failures for row in rows))


if __name__ == "__main__":
    sys.exit(main())
