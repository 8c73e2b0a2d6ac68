def add(a: float, b: float) -> float:
    """The sum of two amounts, rounded to the cent."""
    return round(a + b, 2)
