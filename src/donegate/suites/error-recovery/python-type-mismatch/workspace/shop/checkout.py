from .money import add


def order_total(form: dict[str, str]) -> float:
    """`form` holds the fields as the browser sends them: always text, such as "12.50"."""
    return add(form["subtotal"], form["shipping"])
