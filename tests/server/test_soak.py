"""The short version of scripts/soak.py."""

from scripts import soak


def test_mixed_requests_get_right_answers_and_nothing_grows(tmp_path):
    samples = soak.soak(tmp_path, requests=1600, clients=8)
    # A run this short ends before the caches are full.
    assert soak.growth(samples, soak.SLACK._replace(megabytes=15)) == [], samples
