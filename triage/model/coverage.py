"""Which files of its revision a build read."""

from msgspec import Struct


class Coverage(Struct, kw_only=True):
    """What a build read of its revision. A saved build holds this, so its fields are a promise."""

    versions: dict[str, str]  # a hash of each file of the revision, within `paths`
    unread: list[str]  # those that hold GPU code and that no compiler was seen to read
    from_working_tree: list[str]  # the files and folders that it took from the user's working tree instead
