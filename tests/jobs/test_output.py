from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from jobs.text.excerpts import HeadAndTail, head_and_tail
from jobs.text.masks import Masker


def pieces(whole, cuts):
    return [whole[a:b] for a, b in pairwise([0, *sorted(cuts), len(whole)]) if whole[a:b]]


CUTS = st.lists(st.integers(0, 40))


@given(st.text("abé", max_size=30), st.lists(st.text("abé", min_size=1, max_size=4), max_size=3), CUTS)
def test_a_stream_is_masked_alike_however_it_is_cut(text, secrets, cuts):
    masker = Masker(secrets)
    masked = "".join(map(masker.feed, [*pieces(text.encode(), cuts), b""]))
    assert masked == Masker(secrets).mask(text)
    assert not any(secret in masked for secret in secrets)


@given(st.text(max_size=40), CUTS)
def test_head_and_tail_are_kept_alike_however_a_stream_is_cut(text, cuts):
    kept = HeadAndTail(10)
    for piece in pieces(text, cuts):
        kept.add(piece)
    assert str(kept) == head_and_tail(text, 10)
