from argparse import ArgumentTypeError


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def port(text: str) -> int:
    if positive(text) > 65_535:
        raise ArgumentTypeError(f"{text} is above the highest port, 65535")
    return int(text)
