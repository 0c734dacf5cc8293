"""The one error that a user can put right."""


class TextkinError(Exception):
    """A fault in the input, the options or a model. The message says what, where, and what to do."""
