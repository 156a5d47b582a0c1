"""From a study's evidence to its summary. The report only formats what is computed here."""

from retest.analysis.summary import summarize

__all__ = ["summarize"]
