"""Users' text, made safe to show."""


def printable(text: object) -> str:
    """With control characters spelt out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))
