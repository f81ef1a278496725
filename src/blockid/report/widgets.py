"""Interactive figures that need no server: controls that choose among frames drawn in advance.

The output is one piece of HTML that holds every frame. Where scripts do not run (print, an
untrusted notebook, a repository viewer) the starting frame and the caption remain.
"""

from __future__ import annotations

import base64
import io
import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from jinja2 import Environment
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from blockid.errors import UserError

__all__ = ["Chooser", "Select", "Slider", "chooser"]

_MAX_FRAMES = 500
_FIGURE_DPI = 130
_SCREEN_DPI = 100


class _Control:
    kind: str

    def __init__(
        self,
        label: str,
        values: Iterable[Any],
        *,
        start: Any = None,
        text: Callable[[Any], str] | None = None,
    ) -> None:
        self.label = label
        self.values = list(values)
        if not self.values:
            raise UserError(f"the control {label!r} needs at least one value")
        self.texts = [(text or _default_text)(value) for value in self.values]
        matches = [start is None or _same(value, start) for value in self.values]
        if not any(matches):
            raise UserError(f"start={start!r} is not a value of {label!r}: {', '.join(self.texts)}")
        self.start = matches.index(True)


class Select(_Control):
    """A menu of ``values``. It opens at ``start`` (or the first); ``text`` labels them."""

    kind = "select"


class Slider(_Control):
    """A slider along ``values``. It opens at ``start`` (or the first); ``text`` labels them."""

    kind = "slider"


@dataclass(frozen=True, repr=False)
class Chooser:
    """An interactive figure. It shows itself as the last expression of a cell."""

    html: str
    still: Image.Image
    alt: str

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        return {
            "text/html": self.html,
            "image/png": _encode(self.still, "png"),
            "text/plain": self.alt,
        }


def chooser(
    draw: Callable[..., Any],
    *controls: Select | Slider,
    alt: str | Callable[..., str],
    caption: str = "",
    width: int | None = None,
) -> Chooser:
    """Draw a frame for every combination of the controls' values, and let the reader choose.

    Args:
        draw: Takes one value per control. Returns a Matplotlib figure, which is then closed, a
            PIL image, or an array or tensor of shape (H, W), (H, W, 3) or (3, H, W) that holds
            bytes or floats in [0, 1].
        controls: The menus and sliders, in the order of ``draw``'s arguments.
        alt: What the picture shows, for readers who cannot see it: a function of the same values,
            or one sentence, to which the values are added.
        caption: Plain text that states the finding.
        width: Width on the page in CSS pixels. Small images are enlarged without smoothing.

    Example:
        >>> shade = Slider("Brightness", [0.0, 0.5, 1.0], start=0.5)
        >>> chooser(lambda b: np.full((8, 8), b), shade, alt="A grey square.").alt
        'A grey square. Brightness: 0.5.'
    """
    count = math.prod(len(control.values) for control in controls)
    if not controls or count > _MAX_FRAMES:
        raise UserError(
            f"a chooser needs at least one control and at most {_MAX_FRAMES} frames, "
            f"not {len(controls)} and {count}"
        )
    frames = []
    for indices in itertools.product(*(range(len(control.values)) for control in controls)):
        chosen = list(zip(controls, indices, strict=True))
        values = [control.values[i] for control, i in chosen]
        settings = "; ".join(f"{control.label}: {control.texts[i]}" for control, i in chosen)
        description = alt(*values) if callable(alt) else f"{alt} {settings}."
        drawn = draw(*values)
        plotted = isinstance(drawn, Figure)
        image = _rasterise(drawn) if plotted else _to_image(drawn)
        shown = all(i == control.start for control, i in chosen)
        if shown:
            still, still_alt = image, description
        natural = image.width * _SCREEN_DPI // _FIGURE_DPI if plotted else max(image.width, 256)
        frames.append(
            {
                "data": _encode(image, "webp", lossless=not plotted, quality=85, method=2),
                "alt": description,
                "shown": shown,
                "width": width or natural,
                "pixelated": not plotted,
            }
        )
    return Chooser(
        _PAGE.render(controls=controls, frames=frames, caption=caption), still, still_alt
    )


def _default_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{round(float(value), 10) + 0.0:.3g}"  # adding zero turns -0.0 into 0.0
    return str(value)


def _same(value: Any, start: Any) -> bool:
    if isinstance(value, float | np.floating) and isinstance(start, int | float | np.number):
        return math.isclose(value, float(start), rel_tol=1e-6, abs_tol=1e-9)
    return bool(value == start)


def _rasterise(figure: Figure) -> Image.Image:
    """The whole canvas, uncropped, so that the axes stay put from frame to frame."""
    plt.close(figure)
    figure.set_dpi(_FIGURE_DPI)
    figure.set_facecolor("white")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _to_image(drawn: Any) -> Image.Image:
    if isinstance(drawn, Image.Image):
        return drawn.convert("RGB")
    pixels = np.asarray(drawn.detach().cpu() if hasattr(drawn, "detach") else drawn)
    if pixels.ndim == 3 and pixels.shape[-1] != 3 and pixels.shape[0] == 3:
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim != 2 and pixels.shape[2:] != (3,):
        raise UserError(
            "draw must return a figure, an image or an array of shape (H, W), (H, W, 3) or "
            f"(3, H, W), not a {type(drawn).__name__} of shape {pixels.shape}"
        )
    if pixels.dtype.kind in "fb":
        pixels = np.rint(255 * pixels.clip(0, 1))
    return Image.fromarray(pixels.astype(np.uint8)).convert("RGB")


def _encode(image: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return base64.b64encode(buffer.getvalue()).decode()


# Frames lie in the order of itertools.product, so the controls' positions are the digits of a
# frame's index. The script finds its figures by class because Jupyter has no currentScript.
_PAGE = Environment(autoescape=True, trim_blocks=True).from_string("""\
<figure class="blockid-chooser tex2jax_ignore mathjax_ignore">
<style>
.blockid-chooser { margin: 0.5em 0; }
.blockid-chooser [hidden] { display: none !important; }
.blockid-chooser > div { display: flex; flex-wrap: wrap; gap: 0.5em 2em; margin-bottom: 0.75em; }
.blockid-chooser label { display: flex; flex-wrap: wrap; gap: 0.6em; align-items: center; }
.blockid-chooser label, .blockid-chooser select, .blockid-chooser img { max-width: 100%; }
.blockid-chooser output { min-width: 3em; font-variant-numeric: tabular-nums; }
.blockid-chooser img { display: block; height: auto; margin: 0 auto; }
.blockid-chooser figcaption { margin-top: 0.5em; }
</style>
<div hidden>
{% for control in controls %}
<label>{{ control.label }}
{% if control.kind == "slider" %}
<input type="range" min="0" max="{{ control.texts | length - 1 }}" value="{{ control.start }}"
 data-texts='{{ control.texts | tojson }}'><output></output>
{% else %}
<select data-texts='{{ control.texts | tojson }}'>
{% for text in control.texts %}
<option value="{{ loop.index0 }}"{{ " selected" if loop.index0 == control.start }}>
{{- text }}</option>
{% endfor %}
</select>
{% endif %}
</label>
{% endfor %}
</div>
{% for frame in frames %}
<img src="data:image/webp;base64,{{ frame.data }}" alt="{{ frame.alt }}" width="{{ frame.width }}"
 {{ 'style="image-rendering: pixelated"' | safe if frame.pixelated }}
 {{ "hidden" if not frame.shown }}>
{% endfor %}
{% if caption %}
<figcaption>{{ caption }}</figcaption>
{% endif %}
</figure>
<script>
document.querySelectorAll(".blockid-chooser > div[hidden]").forEach((panel) => {
  const frames = panel.parentElement.querySelectorAll("img");
  const controls = panel.querySelectorAll("[data-texts]");
  const show = () => {
    let index = 0;
    for (const control of controls) {
      const texts = JSON.parse(control.dataset.texts);
      index = index * texts.length + Number(control.value);
      if (control.type === "range") {
        control.nextElementSibling.textContent = texts[control.value];
        control.setAttribute("aria-valuetext", texts[control.value]);
      }
    }
    frames.forEach((frame, i) => { frame.hidden = i !== index; });
  };
  panel.addEventListener("input", show);
  window.addEventListener("pageshow", show);
  panel.hidden = false;
  show();
});
</script>
""")
