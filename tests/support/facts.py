"""Comparing what dbt and rpc-server did, as facts by name."""


def differences(theirs, ours, ignored=()):
    """Print the facts that differ, and return how many there are."""
    compared = [key for key in sorted(theirs.keys() | ours.keys()) if key not in ignored]
    differing = [key for key in compared if theirs.get(key) != ours.get(key)]
    for key in differing:
        print(f"  {key}\n    dbt:        {theirs.get(key)}\n    rpc-server: {ours.get(key)}")
    print(f"  {len(compared) - len(differing)} of {len(compared)} facts are equal")
    return len(differing)
