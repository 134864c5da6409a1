"""The wall time of each engine, in a panel for each workload."""

import vl_convert

from bench.report.labels import TITLES, races, seconds
from bench.results import Results, Status

ENGINES = ("serac", "spark", "duckdb", "iceberg-go", "bergman", "zamboni", "copy")
# There is no background, so each colour has to stand out from white and from black.
INK, OURS, THEIRS = "#737d8a", "#2b84e0", "#8f99a6"


def svg(results: Results) -> str:
    raced = races(results)
    values = [
        {
            "workload": name,
            "engine": TITLES[engine],
            "seconds": result.median.wall if result.timed or result.status == Status.OVER else 0,
            "label": seconds(result),
            "colour": OURS if engine == "serac" else THEIRS,
            "opacity": 0.35 if result.status == Status.OVER else 1,
        }
        for name, engines in raced.items()
        for engine, result in engines.items()
        if engine in ENGINES
    ]
    bars = {
        "mark": {"type": "bar", "cornerRadiusEnd": 2},
        "encoding": {"color": {"field": "colour", "scale": None}, "opacity": {"field": "opacity", "scale": None}},
    }
    labels = {
        "mark": {"type": "text", "align": "left", "dx": 4, "color": INK, "fontSize": 12},
        "encoding": {"text": {"field": "label"}},
    }
    rows = {"field": "engine", "type": "nominal", "title": None, "sort": [TITLES[engine] for engine in ENGINES]}
    chart = {
        "title": {
            "text": "Wall seconds, lower is better",
            "subtitle": f"Scale {results.scale:g}, on {results.machine}. Each panel has its own axis.",
        },
        "data": {"values": values},
        "facet": {"field": "workload", "sort": list(raced), "title": None},
        "columns": 3,
        "padding": {"left": 20, "right": 10, "top": 5, "bottom": 5},  # viewers' fonts may be wider
        "spacing": {"row": 14, "column": 24},
        "resolve": {"scale": {"x": "independent"}},
        "spec": {
            "width": 200,
            "height": {"step": 17},
            "encoding": {
                "y": {**rows, "scale": {"paddingInner": 0.25}},
                "x": {"field": "seconds", "type": "quantitative", "axis": None, "scale": {"nice": False}},
            },
            "layer": [bars, labels],
        },
        "background": "transparent",
        "config": {
            "font": "Helvetica, Arial, sans-serif",
            "view": {"stroke": None},
            "title": {"anchor": "start", "color": INK, "subtitleColor": INK, "fontSize": 16, "offset": 12},
            "axis": {"labelColor": INK, "labelFontSize": 12, "labelPadding": 6, "ticks": False, "domain": False},
            "header": {"labelColor": INK, "labelFontSize": 13, "labelFontWeight": "bold", "labelAnchor": "start"},
        },
    }
    return vl_convert.vegalite_to_svg(chart)
