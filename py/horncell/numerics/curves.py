"""Fitting a polynomial, and writing it out."""

from typing import Any

from horncell.errors import invalid
from horncell.lazy import np
from horncell.numerics.arrays import Array
from horncell.numerics.results import out_of_range

AT_ONCE = 16_384  # Points given to one call of a library that keeps the GIL.


def fitted(x: Array, y: Array, degree: int) -> Any:
    """The least-squares polynomial, by a QR decomposition that takes in a block of points at a time."""
    domain = [x.min(), x.max()]
    triangle: Any = np.zeros((0, degree + 2))
    for at in range(0, len(x) if domain[0] < domain[1] else 0, AT_ONCE):
        scaled = np.polynomial.polyutils.mapdomain(x[at : at + AT_ONCE], domain, [-1, 1])
        block = np.vstack([np.polynomial.polynomial.polyvander(scaled, degree).T, y[at : at + AT_ONCE]])
        triangle = np.linalg.qr(np.hstack([triangle.T, block]).T, "r")
    if not np.isfinite(triangle).all():
        raise out_of_range()
    terms, _, independent, _ = np.linalg.lstsq(triangle[:, :-1], triangle[:, -1], 1e-12)
    if independent <= degree:
        raise invalid(f"This fit needs at least {degree + 1} points that differ in x.")
    return np.polynomial.Polynomial(terms, domain)


def equation(model: str, coefficients: Array) -> str:
    x = "ln(x)" if model == "logarithmic" else "x"
    powers = ["", f" {x}", *(f" x^{power}" for power in range(2, len(coefficients)))]
    terms = " + ".join(f"{c:.6g}{power}" for c, power in zip(coefficients, powers, strict=True))
    return (f"y = exp({terms})" if model == "exponential" else f"y = {terms}").replace("+ -", "- ")
