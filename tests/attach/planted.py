"""Made-up secrets, joined here so that no scanner takes this file for a leak."""

GITHUB = "ghp" + "_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
HUGGING_FACE = "hf" + "_" + "QwErTyUiOpAsDfGhJkLzXcVbNmQwErTyUi"
AWS = "AKIA" + "Z7Q2M4X6C8V1B3N5"
PASSWORD = "tr0ub4dor&3x"
KEY_BODY = "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ" + "AAAAAAAAABAAAAMwAAAAtzc2gtZW"
BEGIN, END = (f"-----{word} OPENSSH PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
USER, HOST, HOME, EMAIL = "quillon", "rack7-node3", "/srv/people/q.home", "someone@example.org"

VALUES = [GITHUB, HUGGING_FACE, AWS, PASSWORD, USER, HOST, HOME, EMAIL]
LINE = (
    f"{GITHUB} {HUGGING_FACE} {AWS} https://bot:{PASSWORD}@example.org/r.git "
    f"{USER} on {HOST} in {HOME}/src by {EMAIL}"
)
