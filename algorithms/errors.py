"""The one exception for misuse."""


class InputError(ValueError):
    """Bad input or a wrong call. The message names the cause; the command line prints it and exits with 2."""
