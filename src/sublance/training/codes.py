"""Which numbers stand for "no value", judged on the training rows."""

from sublance.base.arrays import Floats
from sublance.io.reading import missing_codes, parse_missing
from sublance.training.options import FitOptions
from sublance.training.spec import Spec


def find_codes(name: str, own_name: str, training: Floats, spec: Spec, options: FitOptions) -> None:
    """Put a column's codes in the spec. `own_name` is what its file calls it."""
    if name in spec.terms_of(spec.tested):
        training = training[training != 0]  # Here a zero is a stop, and no failed reading.
    if codes := missing_codes(own_name, training, parse_missing(options.missing)):
        spec.missing[name] = codes
