"""Prints a file of results as Markdown, and draws its chart."""

import argparse
import sys
from pathlib import Path

from bench.report.chart import svg
from bench.report.markdown import markdown
from bench.results import Results


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench.report", description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file that the benchmark wrote")
    parser.add_argument("--chart", type=Path, required=True, help="the SVG file to write")
    options = parser.parse_args()
    try:
        results = Results.model_validate_json(options.results.read_text())
    except (OSError, ValueError) as error:
        sys.exit(f"bench.report: {options.results} holds no results: {error}")
    options.chart.parent.mkdir(parents=True, exist_ok=True)
    options.chart.write_text(svg(results))
    print(markdown(results))


if __name__ == "__main__":
    main()
