"""How a contract check fails."""


class CheckFailed(AssertionError):
    """Its message says what went wrong, and how to fix it."""


def require(holds: object, problem: str, fix: str) -> None:
    if not holds:
        raise CheckFailed(f"{problem}. Fix: {fix}.")
