"""A summary, formatted for people. Nothing here decides a verdict or writes a file."""

from retest.report.charts import Figure
from retest.report.exports import TABLE_NAMES
from retest.report.figures import plan_figures
from retest.report.index import render_index
from retest.report.study import render_preregistration, render_report
from retest.report.templating import Pages

__all__ = [
    "TABLE_NAMES",
    "Figure",
    "Pages",
    "plan_figures",
    "render_index",
    "render_preregistration",
    "render_report",
]
