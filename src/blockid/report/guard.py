"""Sentences of a chapter that stand only while the records support them."""

import html
import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from IPython.display import display

__all__ = ["Guard", "UnsupportedError"]

# Passing these leaves the runs that the prose was written for.
_HARMLESS = {"profile", "device", "recompute"}


class UnsupportedError(AssertionError):
    """A sentence of the book that its own records contradict."""


class Guard(NamedTuple):
    """Fails a build of the book as it was written. Any other run only withdraws the sentence."""

    profile: str
    #: The parameters that papermill was given. The build always gives the profile.
    passed: Collection[str] = ()

    @property
    def is_strict(self) -> bool:
        """Whether this is the book's own run: ``laptop``, its records, and nothing changed."""
        as_written = "profile" in self.passed and set(self.passed) <= _HARMLESS
        return as_written and self.profile == "laptop" and os.getenv("BLOCKID_SHIPPED") != "0"

    def sentence(self, text: str, supported: object) -> str:
        """The sentence, to be glued into the prose, or its withdrawal."""
        if self._stands(text, supported):
            return text
        return f"[This run does not support the book's sentence: “{text}”]"

    def check(self, statements: Mapping[str, object]) -> None:
        """For typed prose and captions: show a notice of those statements that do not stand."""
        fallen = [text for text, ok in statements.items() if not self._stands(text, ok)]
        if fallen:
            heading = "The text and captions here say the following. This run does not support it."
            items = "".join(f"<li>{html.escape(text)}</li>" for text in fallen)
            box = 'role="note" style="border-left: 4px solid #B84E00; padding-left: 0.8em"'
            markup = f"<div {box}><p><strong>{heading}</strong></p><ul>{items}</ul></div>"
            display({"text/html": markup, "text/plain": "\n".join([heading, *fallen])}, raw=True)

    def _stands(self, text: str, supported: object) -> bool:
        if not supported and self.is_strict:
            raise UnsupportedError(f"The records do not support “{text}” Rewrite the chapter.")
        return bool(supported) and self.profile != "smoke"  # whose numbers support nothing
