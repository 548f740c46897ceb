"""Checks a document against a model, and words each mistake for the person who typed it."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from trustsweep.cycle.inputs.documents import Document, Key
from trustsweep.model.errors import InputError, Problem

T = TypeVar("T")


class Section(BaseModel):
    """A part of a user's file. Unknown keys are errors, and a key left empty takes its default."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {name: value for name, value in data.items() if value is not None or name not in cls.model_fields}


def beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / Path(str(path).replace("\\", "/")).expanduser()).resolve()


LocalPath = Annotated[Path, AfterValidator(beside_file)]
"""A path relative to the file that names it."""


def _list_or_item(schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    array = handler(schema)
    return {"anyOf": [array, array["items"]]}


Many = Annotated[
    tuple[T, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    GetPydanticSchema(get_pydantic_json_schema=_list_or_item),
]
"""A list that may be written as one bare item."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1)
    return f" Did you mean `{by_lower[close[0]]}`?" if close else ""


def validate(document: Document, shape: type[T]) -> T:
    """The document as `shape`, or an `InputError` with all of its mistakes."""
    adapter = TypeAdapter(shape)
    context = {"folder": document.file.parent} if isinstance(document.file, Path) else {}
    while True:
        errors = []
        try:
            value = adapter.validate_python(document.data, context=context)
            if not document.problems:
                return value
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        if not sum(_respell(document, error) for error in errors):
            problems = dict.fromkeys([*document.problems, *(_explain(document, shape, error) for error in errors)])
            raise InputError(*sorted(problems, key=lambda problem: problem.line or 0))


def _written_key(document: Document, error: ErrorDetails) -> Key:
    """The error's place without the names that pydantic adds for unions and wrapped items."""
    key: Key = ()
    value = document.data
    missing = error["loc"][-1:] if error["type"] == "missing" else ()
    for part in error["loc"][: -1 if missing else None]:
        if (isinstance(value, dict) and part in value) or (isinstance(value, list) and isinstance(part, int)):
            key, value = (*key, part), value[part]  # type: ignore[index]
    return (*key, *missing)


def _choices(error: ErrorDetails) -> list[str]:
    return str(error["ctx"]["expected"]).split("'")[1::2] if error["type"] in ("literal_error", "enum") else []


def _respell(document: Document, error: ErrorDetails) -> bool:
    """Mend what has one meaning only: a number where text was meant, or a choice in another letter case."""
    key = _written_key(document, error)
    if error["type"] in ("string_type", "path_type"):
        meant = document.spellings.pop(key, None)
    else:
        meant = next((choice for choice in _choices(error) if choice.lower() == str(error["input"]).lower()), None)
    if meant is None or not key:
        return False
    parent = document.data
    for part in key[:-1]:
        parent = parent[part]
    if parent[key[-1]] != error["input"] or parent[key[-1]] == meant:
        return False
    parent[key[-1]] = meant
    return True


def _section_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_section_in, get_args(annotation))), None)


def _section_at(shape: Any, key: Key) -> type[BaseModel] | None:
    section = _section_in(shape)
    for part in key:
        if section and part in section.model_fields:
            section = _section_in(section.model_fields[str(part)].annotation)
    return section


def _keys_at(shape: Any, key: Key) -> list[str]:
    """The keys that the section at `key` takes."""
    section = _section_at(shape, key)
    return list(section.model_fields) if section else []


def _what_to_add(shape: Any, key: Key) -> str:
    """The values that a missing key takes: those of its type, or its examples where plug-ins can add more."""
    section = _section_at(shape, key[:-1])
    field = section.model_fields.get(str(key[-1])) if section else None
    values = field and (get_args(field.annotation) if get_origin(field.annotation) is Literal else field.examples)
    return f"Give one of {', '.join(map(str, values))}." if values else "Add it."


def _explain(document: Document, shape: Any, error: ErrorDetails) -> Problem:
    # The value is never repeated: it may be a secret that was pasted in the wrong place.
    key = _written_key(document, error)
    match error["type"]:
        case "missing":
            message = f"is required. {_what_to_add(shape, key)}"
        case "extra_forbidden":
            hint = did_you_mean(str(key[-1]), _keys_at(shape, key[:-1]))
            message = "is not a known key." + (hint or " Remove it, or check its indent.")
        case "literal_error" | "enum":
            message = f"must be {error['ctx']['expected']}.{did_you_mean(str(error['input']), _choices(error))}"
        case "model_type" | "dict_type":
            keys = ", ".join(f"`{name}`" for name in _keys_at(shape, key)[:3]) if error["type"] == "model_type" else ""
            example = f", with keys such as {keys}" * bool(keys)
            message = f"must be a set of `key: value` lines{example}." if document.data else "is empty. Fill it in."
        case "float_parsing":
            message = "must be a plain number with no unit, such as `30` or `0.8`."
        case "int_parsing":
            message = "must be a whole number, with no unit or separator."
        case "tuple_type" | "list_type":
            message = "must be a list: start each item with `- `."
        case "value_error":
            message = str(error["ctx"]["error"])
        case _:
            message = error["msg"].replace("Input should", "must", 1) + "."
    return document.problem(key, message)
