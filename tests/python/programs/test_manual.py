"""The manual's links, and the code on the pages that have no test of their own."""

import math
import re

import pytest

from commands import RANKWISE, run, write
from pages import assert_programs_run, blocks, compile_c, launch_binary
from support import ROOT

pytestmark = pytest.mark.launches
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TESTED_ELSEWHERE = {"files", "interop", "strings", "kernels", "scripts"}


def test_the_python_on_each_page_runs_as_it_stands(tmp_path):
    pages = [page for page in PAGES if page.stem not in TESTED_ELSEWHERE]
    programs = ["\n".join(found) for page in pages if (found := blocks(page, "python"))]
    assert len(programs) >= 6
    assert_programs_run(programs, 2, tmp_path)


def test_the_script_of_the_first_page_runs_under_the_launcher(tmp_path):
    job = write(tmp_path / "job.py", "\n".join(blocks(ROOT / "docs/scripts.md", "python")))
    status, _, errors = run(*RANKWISE, "-n", 2, job, cwd=tmp_path)
    assert (status, errors) == (0, "")
    assert {path.name for path in tmp_path.iterdir()} == {"job.py", "field.png", "checkpoint.npz"}


def test_the_c_stencil_spreads_a_point_into_the_binomial_distribution(tmp_path):
    (source,) = blocks(ROOT / "docs/c-api.md", "c")
    program = compile_c(source, tmp_path / "stencil")
    job = launch_binary(program, 4)
    assert job.returncode == 0, job.stderr
    assert float(job.stdout) == math.comb(20, 10) / 2**20


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, f"{page.name}: {path}#{anchor}"


def test_the_readme_lists_every_page_and_the_c_page_every_header():
    readme, c_page = (ROOT / "README.md").read_text(), (ROOT / "docs/c-api.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    headers = ROOT.glob("include/rankwise/*.h")
    assert [header.name for header in headers if f"`{header.name}`" not in c_page] == []
