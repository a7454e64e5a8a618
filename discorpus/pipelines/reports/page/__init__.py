"""Self-contained HTML pages that work offline.

    html = render_page(
        "Evaluation",
        section(
            "Recall",
            "A plain string is a paragraph.",
            figures({"Items": 1200, "Match": "61.5%"}),
            bar_chart("By relation", ["Cause", "Joint"], {"ours": [0.4, 0.6], "theirs": [0.3, 0.5]}),
            line_chart("By length", {"ours": [(4, 0.7), (8, 0.6)]}, x_title="EDUs"),
            table("Scores", ["System", "F1"], [["ours", 61.5]]),
        ),
    )

Every function escapes the text that it is given, and returns `Markup`, which passes through the others.
"""

from discorpus.pipelines.reports.page.blocks import (
    details,
    figures,
    heat_table,
    render_page,
    section,
    table,
)
from discorpus.pipelines.reports.page.charts import bar_chart, line_chart

__all__ = ["bar_chart", "details", "figures", "heat_table", "line_chart", "render_page", "section", "table"]
