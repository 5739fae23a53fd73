from headrace.results.models import LOG_HEAD, LOG_TAIL
from headrace_executor.output.logs import Log
from headrace_executor.output.masking import Masker

EVERYTHING = 1 << 30
BLOCK = b"0123456789abcde\n" * 4096


def log_hiding(*secrets):
    masker = Masker()
    masker.add(secrets)
    return Log("run", masker)


def text_of(log):
    log.flush()
    return "".join(chunk.text for chunk in log.unsent(EVERYTHING))


def test_a_secret_is_masked_when_the_other_stream_cuts_into_it():
    log = log_hiding("hunter2")
    log.write("stdout", b"hun")
    log.write("stderr", b"warning\n")
    log.write("stdout", b"ter2\n")
    assert text_of(log) == "warning\n***\n"


def test_nul_and_invalid_utf8_are_replaced_but_a_split_character_is_kept():
    log = log_hiding()
    log.write("stdout", b"a\0b\xff" + "é".encode()[:1])
    log.write("stdout", "é".encode()[1:] + b"\xc3")
    assert text_of(log) == "a\ufffdb\ufffdé\ufffd"


def test_a_log_that_just_fits_loses_nothing():
    log, blocks = log_hiding(), (LOG_HEAD + LOG_TAIL) // len(BLOCK)
    for _ in range(blocks):
        log.write("stdout", BLOCK)
    assert text_of(log).encode() == BLOCK * blocks


def test_a_flood_keeps_its_head_and_tail_at_their_true_offsets():
    log = log_hiding("hunter2")
    for _ in range(2000):
        log.write("stdout", BLOCK)
        assert log.unsent_size() <= LOG_HEAD + 2 * LOG_TAIL + len(BLOCK)
    log.write("stdout", b"the end\n")
    log.flush()
    head, tail = log.unsent(EVERYTHING)
    assert (head.offset, len(head.text)) == (0, LOG_HEAD)
    assert (tail.offset + len(tail.text), len(tail.text)) == (2000 * len(BLOCK) + 8, LOG_TAIL)
    assert tail.text.endswith("abcde\nthe end\n")


def test_no_part_of_a_secret_shows_where_the_middle_is_cut_out():
    secret = b"QWRTZ-XYZ"
    log = log_hiding(secret.decode())
    flood = (secret + b"." * 92) * 80_000
    for at in range(0, len(flood), 101 * 600):
        log.write("stdout", flood[at : at + 4])
        log.write("stdout", flood[at + 4 : at + 101 * 600])
    assert set(text_of(log)) == {"*", "."}


def test_batches_join_up_exactly_and_never_cut_a_character():
    log, received = log_hiding(), b""
    log.resume_at(7)
    log.say("é→𝄞" * 100)
    while chunks := log.unsent(10):
        assert chunks[0].offset == 7 + len(received)
        received += chunks[0].text.encode()
        log.forget(7 + len(received))
    assert received.decode() == "é→𝄞" * 100 + "\n"


def test_a_log_that_cannot_be_uploaded_keeps_its_end():
    log = log_hiding()
    log.write("stdout", BLOCK)
    log.keep_last(6)
    [chunk] = log.unsent(EVERYTHING)
    assert (chunk.offset, chunk.text) == (len(BLOCK) - 6, "abcde\n")
