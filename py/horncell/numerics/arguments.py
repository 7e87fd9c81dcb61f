"""The arguments that say where a numeric tool's numbers are."""

from typing import Annotated, Any, ClassVar, Literal

from horncell.errors import exceeded
from horncell.tool import Args, doc

MAX_NUMBERS = 16_000_000  # In one input or result.
Count = Annotated[int, doc("", ge=1, le=MAX_NUMBERS)]
Missing = Literal["refuse", "skip", "interpolate", "zero"]
Dtype = Literal["float64", "float32"]

# What says where the numbers are and how to show them. A receipt has the numbers instead.
CARRIAGE = frozenset(
    {"payload", "cache_ref", "path", "data", "data_b64", "field", "dtype", "columns", "records"}
    | {f"{name}{suffix}" for name in "bx" for suffix in ("", "_b64", "_field")}
)


class Numeric(Args):
    """Its subclasses are the arguments of numeric tools."""

    operands: ClassVar[tuple[str, ...]] = ()  # The arguments that hold numbers. The first is required.
    records: bool = True

    def work(self, *sizes: int) -> int:
        """About how many steps of a nanosecond the call takes, given how many numbers each operand has."""
        return 30 * sum(sizes)


class Series(Numeric):
    operands: ClassVar[tuple[str, ...]] = ("data",)
    paired: ClassVar[bool] = True  # Its operands are of one length, and go together place by place.
    data: Annotated[Any, doc("Numbers, or a ref.")] = None
    data_b64: str | None = None
    dtype: Dtype = "float64"
    payload: Any = None
    cache_ref: str | None = None
    path: str | list[str | int] | None = None
    field: Annotated[str | None, doc("The column.")] = None
    missing: Missing = "refuse"


class Sample(Series):
    """Numbers among which a gap does no harm."""

    missing: Missing = "skip"


class Pair(Series):
    operands: ClassVar[tuple[str, ...]] = ("data", "b")
    b: Annotated[Any, doc("The second series.")] = None
    b_b64: str | None = None
    b_field: str | None = None


class Vectors(Series):
    """A matrix, with a vector in each row."""

    data: Annotated[Any, doc("A list of vectors, or a ref.")] = None
    field: Annotated[str | list[str] | None, doc("The columns.")] = None  # type: ignore[assignment]
    columns: Count | None = None  # Of each vector, in a flat list.


def spellings(*names: str, **others: str) -> dict[str, str]:
    """Synonyms: each of `names` for `data`, and each of `others` for the operand given."""
    operands = dict.fromkeys(names, "data") | others
    synonyms = {f"{name}_b64": f"{operand}_b64" for name, operand in operands.items()}
    fields = {f"{name}_field": f"{operand}_field".removeprefix("data_") for name, operand in operands.items()}
    return operands | synonyms | fields | {"payload_b64": "data_b64"}


def check_size(count: int, what: str = "The result would have") -> None:
    if count > MAX_NUMBERS:
        message = f"{what} {count:,} numbers, and a numeric tool handles {MAX_NUMBERS:,}. Work on a part."
        raise exceeded("numbers", message)
