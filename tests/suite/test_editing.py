"""Rewriting numbers in a suite's text."""

import pytest

from shotgate._authoring.editing import SuiteText
from shotgate._errors import ShotgateError

BEFORE = """\
# Größe 😀
a: {é: x, equals: &p "0.25"}  # why
block:
  "00": 1/3   # kept
  11: 2/3  # gone"""
AFTER = """\
# Größe 😀
a: {é: x, equals: &p "0.5"}  # why
block:
  "00": 1/3   # kept
  11: 0  # gone
  "01": 0.6667"""


def edited(data, *changes):
    text = SuiteText(data)
    return text.spliced(splice for path, value in changes for splice in text.setting(path, value, 4))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")])
def test_only_the_numbers_change_however_the_file_was_saved(ending, mark, encoding):
    before, after = ((mark + text.replace("\n", ending)).encode(encoding) for text in (BEFORE, AFTER))
    assert edited(before, (("a", "equals"), 0.5), (("block",), {"00": 0.3333, "01": 0.6667})) == after


def test_a_table_on_the_first_line_after_a_byte_order_mark():
    before, after = '\ufefft: {"0": 1,}\n', '\ufefft: {"0": 0.5, "1": 0.5,}\n'
    assert edited(before.encode(), (("t",), {"0": 0.5, "1": 0.5})) == after.encode()


def test_a_merged_value_is_changed_where_it_is_written():
    assert edited(b"x: &x {equals: 1}\nl: [{<<: *x}]", (("l", 0, "equals"), -0.25)).startswith(b"x: &x {equals: -0.25}")


@pytest.mark.parametrize("table", ["{0: &h 0.5, 1: *h}", "{0: *half, 1: 0.5}", "{<<: {0: 1}}", "spec.py:table"])
def test_a_table_that_isnt_written_out_is_refused(table):
    with pytest.raises(ShotgateError, match="isn't written as"):
        edited(f"x: &half 0.5\nt: {table}".encode(), (("t",), {"0": 0.25, "1": 0.75}))
