"""Storage quotas. An account may use its whole quota, and no more."""


def is_over(used: int, quota: int) -> bool:
    return used >= quota


def accounts_to_warn(usage: dict[str, int], quota: int) -> list[str]:
    return sorted(name for name, used in usage.items() if is_over(used, quota))
