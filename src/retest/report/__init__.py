"""A summary, formatted for people. Nothing here decides a verdict or writes a file."""

from retest.report.figures import Figure, plan_figures
from retest.report.index import Index, render_index
from retest.report.preregistration import render_preregistration
from retest.report.study import render, render_html, render_text

__all__ = [
    "Figure",
    "Index",
    "plan_figures",
    "render",
    "render_html",
    "render_index",
    "render_preregistration",
    "render_text",
]
