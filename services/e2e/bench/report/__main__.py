"""Puts a file of results into the manual's page, and draws its chart."""

import argparse
import re
import sys
from pathlib import Path

from bench.report.chart import svg
from bench.report.markdown import CHART_FILE, markdown
from bench.results import Results

SECTION = re.compile(r"(?<=^## Results\n).*?(?=^## )", re.MULTILINE | re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.report", description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file that the benchmark wrote")
    parser.add_argument("page", type=Path, help="the Markdown file whose section of results to replace")
    options = parser.parse_args()
    try:
        results = Results.model_validate_json(options.results.read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"bench.report: {options.results} holds no results: {error}")
    page, replaced = SECTION.subn(lambda _: f"\n{markdown(results)}\n\n", options.page.read_text())
    if not replaced:
        sys.exit(f"bench.report: {options.page} has no section named Results with another after it")
    (options.page.parent / CHART_FILE).write_text(svg(results))
    options.page.write_text(page)


if __name__ == "__main__":
    main()
