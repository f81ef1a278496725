"""Typed, validated settings. Every experiment's config derives from :class:`Config`."""

import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from blockid import limits, plugins
from blockid.errors import UserError, unknown

__all__ = ["PROFILES", "Choice", "Config", "Plugin", "Precision", "check_profile", "validate"]

PROFILES = ("smoke", "laptop", "paper")


def _plugin_name(value: Any) -> Any:
    if callable(value):
        return plugins.name_of(value)
    if isinstance(value, str):
        plugins.refresh(value)
    return value


def _choice(value: Any) -> Any:
    return value if isinstance(value, str) and ":" not in value else _plugin_name(value)


_IS_PLUGIN, _IS_CHOICE = BeforeValidator(_plugin_name), BeforeValidator(_choice)

#: A callable, or its name as ``module:callable``. ``None`` keeps the built-in piece.
Plugin = Annotated[str | None, _IS_PLUGIN]

#: The name of a built-in part, which has no colon, or else a plug-in.
Choice = Annotated[str, _IS_CHOICE]

#: ``auto`` lets a network use the hardware's fast arithmetic; ``float32`` never does.
Precision = Literal["auto", "float32"]


class Config(BaseModel):
    """The settings that determine a run's result. The device is not among them.

    A field's default is part of the record format: values equal to it stay out of the key, so a
    field added later leaves older records valid.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    #: Seeds a run's random draws, such as its first weights, its batches and a simulated process.
    seed: int = Field(default=0, ge=0, lt=2**63)

    @model_validator(mode="before")
    @classmethod
    def _read_text(cls, values: Any) -> Any:
        """Read what a shell passes as text: ``none``, ``1e3`` and lists such as ``64,64``."""
        if not isinstance(values, Mapping):
            return values
        fields = cls.model_fields
        return {
            name: _coerce(name, value, fields[name].annotation) if name in fields else value
            for name, value in values.items()
        }

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        """The limits go by our settings' names, which may mean something else in a user's own."""
        ours = (base for base in type(self).__mro__ if base.__module__.startswith("blockid."))
        for name in getattr(next(ours), "model_fields", ()):
            limits.check(name, getattr(self, name))
        return self

    def plugin_names(self) -> dict[str, str]:
        """The user's plug-ins in this config, by field."""
        return {
            name: getattr(self, name)
            for name, field in type(self).model_fields.items()
            if (_IS_PLUGIN in field.metadata or _IS_CHOICE in field.metadata)
            and ":" in (getattr(self, name) or "")
        }

    def idle_settings(self) -> set[str]:
        """Settings that the others leave without effect, which a comparison shows as absent."""
        return set()

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some values changed."""
        return validate(type(self), {**self.model_dump(), **changes})


def _coerce(name: str, value: Any, annotation: Any) -> Any:
    options = (annotation, *typing.get_args(annotation))
    if isinstance(value, bool) and bool not in options:
        raise UserError(f"{name}={value!r}: this is not a yes-or-no setting")
    if isinstance(value, str) and type(None) in options and value.lower() in ("none", "null"):
        return None
    if any(typing.get_origin(option) is tuple for option in options):
        if isinstance(value, str):
            items = (item.strip(" '\"") for item in value.strip("[]() ").split(","))
            return [item for item in items if item]
        return [value] if isinstance(value, (int, float)) else value
    if isinstance(value, str) and int in options and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            return value
    return value


ModelT = typing.TypeVar("ModelT", bound=BaseModel)


def validate(model: type[ModelT], values: Mapping[str, Any]) -> ModelT:
    """Build a config, turning any problem into a one-line :class:`~blockid.errors.UserError`."""
    for name in values:
        if name not in model.model_fields:
            raise unknown("parameter", name, model.model_fields)
    try:
        return model(**values)
    except ValidationError as error:
        raise UserError(" ".join(map(_sentence, error.errors()))) from None


def _sentence(problem: Mapping[str, Any]) -> str:
    if problem["type"] == "missing":
        return f"The setting {problem['loc'][0]!r} is missing."
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    if problem["loc"]:
        message = f"{problem['loc'][0]}={problem['input']!r}: {message}"
    return f"Invalid setting: {message.rstrip('.')}."


def check_profile(profile: str) -> str:
    """Return ``profile`` if it is one of the three."""
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    return profile
