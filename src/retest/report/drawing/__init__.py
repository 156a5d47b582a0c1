"""Figures drawn from plain inputs. Nothing else in the report imports matplotlib."""

import io
import warnings
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from retest.report.drawing.canvas import STYLE
from retest.report.drawing.claims import draw_claims
from retest.report.drawing.heatmap import draw_heatmap
from retest.report.drawing.series import draw_bands, draw_fees, draw_rolling, draw_weights

_DRAWINGS = {
    "claims": draw_claims,
    "bands": draw_bands,
    "rolling": draw_rolling,
    "weights": draw_weights,
    "heatmap": draw_heatmap,
    "fees": draw_fees,
}


def draw(kind: str, inputs: dict[str, Any]) -> bytes:
    """A PNG file, the same whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # A character that the font lacks shows as a box; the tables carry the same names.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        canvas = FigureCanvasAgg(_DRAWINGS[kind](**inputs))  # type: ignore[operator]
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    # A palette makes the file a third of the size, which the HTML page holds once more.
    image = Image.frombytes("RGBA", size, pixels).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()
