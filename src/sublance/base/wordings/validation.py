"""The words for the faults that pydantic finds, which itself speaks only English."""

from typing import TYPE_CHECKING

from sublance.base.languages import N_, _

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

_A_WHOLE_NUMBER = N_("it should be a valid integer")
_A_NUMBER = N_("it should be a valid number")
_TRUE_OR_FALSE = N_("it should be true or false")
_A_LIST = N_("it should be a valid list")
_A_TABLE = N_("it should be a table of names and values")

# By the type of the fault. The gaps are the names that pydantic gives its context.
_REASONS = {
    "missing": N_("Field required"),
    "extra_forbidden": N_("there is no such key"),
    "string_type": N_("it should be a valid string"),
    "finite_number": N_("it should be a finite number"),
    "greater_than": N_("it should be greater than {gt:.15g}"),
    "greater_than_equal": N_("it should be greater than or equal to {ge:.15g}"),
    "less_than": N_("it should be less than {lt:.15g}"),
    "less_than_equal": N_("it should be less than or equal to {le:.15g}"),
    "too_short": N_("it has too few items, where the least is {min_length:,}"),
    "too_long": N_("it has too many items, where the most is {max_length:,}"),
    "string_too_short": N_("it has too few characters, where the least is {min_length:,}"),
    "string_too_long": N_("it has too many characters, where the most is {max_length:,}"),
    "string_pattern_mismatch": N_("it should match the pattern {pattern}"),
    "json_invalid": N_("Invalid JSON: {error}"),
    **dict.fromkeys(["int_type", "int_parsing", "int_from_float"], _A_WHOLE_NUMBER),
    **dict.fromkeys(["float_type", "float_parsing"], _A_NUMBER),
    **dict.fromkeys(["bool_type", "bool_parsing"], _TRUE_OR_FALSE),
    **dict.fromkeys(["list_type", "tuple_type", "sequence_str"], _A_LIST),
    **dict.fromkeys(["dict_type", "mapping_type", "dataclass_type"], _A_TABLE),
    **dict.fromkeys(["model_type", "model_attributes_type"], _A_TABLE),
}


def reason_for(fault: "ErrorDetails") -> str:
    """Why a value is refused. A fault of a rare type keeps pydantic's English."""
    kind, context = fault["type"], fault.get("ctx", {})
    if kind == "value_error":  # One of our own checks, which has worded it.
        return str(context["error"])
    if kind == "literal_error":
        choices = context["expected"].replace("' or '", "', '")
        return _("it should be one of {choices}", choices=choices)
    if kind == "is_instance_of" and context["class"] == "Sequence":
        return _(_A_LIST)
    if kind in _REASONS:
        return _(_REASONS[kind], **context)
    return fault["msg"].replace("Input should", "it should")
