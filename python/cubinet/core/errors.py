"""The errors that every layer shares."""


class CubinetError(Exception):
    """Base of all errors that cubinet raises. The message names the cause and the remedy."""


class InputError(CubinetError, ValueError):
    """An argument, flag or setting is not valid."""


class FormatError(CubinetError):
    """A stored file is damaged, unsafe, or written in a newer format."""
