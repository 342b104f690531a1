import json

from hypothesis import given, settings
from hypothesis import strategies as st

from ontick_driver.secrets.masking import Masker
from ontick_registry.errors import quoted


def masked(secrets, chunks):
    masker = Masker(secrets)
    return b"".join(masker.feed(chunk.encode()) for chunk in chunks) + masker.flush()


@settings(max_examples=500)
@given(st.lists(st.text("abé", min_size=1, max_size=5), min_size=1, max_size=3), st.lists(st.text("abé ", max_size=6)))
def test_where_the_chunks_are_cut_makes_no_difference(secrets, chunks):
    shown = masked(secrets, chunks)
    assert shown == masked(secrets, ["".join(chunks)])
    assert not any(secret.encode() in shown for secret in secrets)


def test_only_what_could_be_a_secret_is_held_back():
    masker = Masker(["hunter2"])
    assert [masker.feed(chunk) for chunk in (b"progress 50%", b" hun", b"gry hunter", b"2!")] == [
        b"progress 50%",
        b" ",
        b"hungry ",
        b"***!",
    ]


def test_each_line_of_a_long_secret_is_masked():
    assert masked(["first line\r\nsecond line"], ["> second line\n", "first line second line"]) == b"> ***\n***"


def test_values_that_overlap_are_both_masked():
    assert masked(["abcd1234", "1234efgh"], ["abcd12", "34efgh"]) == b"***"


def test_a_value_is_masked_as_json_and_messages_spell_it():
    secret = 'back\\slash"' + "x" * 100
    assert masked([secret], [json.dumps(secret), quoted(secret)]) == b'"***"\'***...'
