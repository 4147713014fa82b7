"""The revisions of the user's repository, and the history between them."""

from triage_bisect.git.checkout import check_patch
from triage_bisect.git.dependency_updates import (
    DependencyUpdate,
    PinnedCommit,
    pin_updates,
    submodule_updates,
)
from triage_bisect.git.history import History
from triage_bisect.git.repository import Repository
from triage_bisect.git.sample_repository import commit_sample
from triage_bisect.git.source import Source, Sources, path_matches, renamed_files
from triage_bisect.git.source_files import SourceFiles, with_files
