"""Damaged and pumped texts, for the readers' property tests."""

JUNK = [*"\0\ud800\\\"'\n\r\x85 ([{$-²٣€", "9" * 5000, "\\u", "\\x", "\x1b[", "null", ""]


def mutated(text, chance):
    """With a few stretches replaced, by junk or by another stretch."""
    for _ in range(chance.randint(1, 4)):
        start, other = chance.randint(0, len(text)), chance.randint(0, len(text))
        new = chance.choice(JUNK) if chance.random() < 0.7 else text[other : other + 40]
        text = text[:start] + new + text[start + chance.choice([0, 1, 5]) :]
    return text


def pumped(text, chance, size):
    """With one stretch repeated up to `size` characters, so that a reader which is quadratic in it would hang."""
    start = chance.randrange(len(text))
    stretch = text[start : start + chance.choice([1, 2, 5, 20, 80])]
    return text[:start] + stretch * (size // len(stretch)) + text[start:]
