"""The one exception that users see."""


class ClaaError(Exception):
    """A failure that the user can put right. The message names the cause and the way out."""
