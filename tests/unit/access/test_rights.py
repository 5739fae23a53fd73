import itertools
import random

import pytest

from headrace.access.rights import Rights, valid_grant
from headrace.store.crypto.vault import Vault


def rights(*grants, name="bob", pools=("default", "gpu")):
    return Rights(name, grants, pools)


@pytest.mark.parametrize("grant", ["", "dw", "secret/", "file/a", "secret/*a", "pool/a b", "**"])
def test_a_grant_is_a_kind_and_a_name(grant):
    with pytest.raises(ValueError, match="KIND/NAME"):
        valid_grant(grant)


def test_the_default_pool_is_granted_until_another_is_named():
    assert rights().refusal([("pool", "default"), ("cluster", "local")]) is None
    assert "member grant bob pool/default" in rights("pool/gpu").refusal([("pool", "default")])
    assert "has not been given" in rights("*").refusal([("pool", "big")])


def test_whoever_covers_another_may_use_all_that_the_other_may():
    dice, names = random.Random(8), ["a", "ab", "b", "default"]
    things = list(itertools.product(["secret", "pool"], names))
    grants = ["*", *(f"{k}/{n}{end}" for k, n in things for end in ("", "*")), "secret/*", "pool/*"]
    covering = 0
    for _ in range(2000):
        one, other = (
            rights(*dice.sample(grants, dice.randrange(4)), name=name, pools=None) for name in "xy"
        )
        if one.covers(other):
            covering += 1
            assert all(other.refusal([each]) or not one.refusal([each]) for each in things)
    assert 100 < covering < 1900


def test_a_retired_key_makes_tokens_only_for_the_attempts_of_its_time():
    old, both, new = Vault("old"), Vault("new", "old"), Vault("new")
    both.take_keyring(old.sealed_keyring())
    both.retire_second(oldest_open=5, newest=7)
    new.take_keyring(both.sealed_keyring())

    assert new.is_attempt_token(old.attempt_token(7), "7")
    assert not new.is_attempt_token(old.attempt_token(8), "8")
    assert new.sign("a") == old.sign("a")
    assert new.credential("a") != old.credential("a")
