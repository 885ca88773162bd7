"""LLVM code written by hand: what the lifter refuses, and its limits."""

import itertools
import pickle

import pytest

from shotgate._circuit.following import follow_record
from shotgate._lifting import lifter, paths
from shotgate._lifting.checking import LiftMismatch
from shotgate._lifting.lifter import Lifter
from shotgate._lifting.paths import LiftSettings
from shotgate._lifting.values import CannotLift

AROUND = """
@tag = private constant [11 x i8] c"\\0AUSER:INT:n"
@table = private constant [1 x i64] [i64 3]
declare i64 @elsewhere()
define i64 @qmain(i64 %0) {{
start:
  %q = call i64 @___qalloc()
  %m = call i1 @___measure(i64 %q)
  %cell = alloca [2 x i64], align 8
{}
  call void @print_int(ptr @tag, i64 10, i64 %n)
  ret i64 0
}}
"""


def lift(*lines):
    code = AROUND.format("\n".join(line if line.endswith(":") else f"  {line}" for line in lines))
    return Lifter(code).lift(LiftSettings())


def reported(circuit):
    return [follow_record(circuit, [result]).shot.fields[0][1].text for result in (0, 1)]


@pytest.mark.parametrize(
    ("lines", "reason"),
    [
        (["%n = load i64, ptr %cell"], "reports a value that was never set"),
        (["%p = getelementptr i64, ptr %cell, i64 2", "%n = load i64, ptr %p"], "outside its memory"),
        (["%n = call i64 @elsewhere()"], "outside function `elsewhere`"),
        (["%n = atomicrmw add ptr %cell, i64 1 seq_cst"], "instruction `atomicrmw`"),
        (["%n = load atomic i64, ptr %cell seq_cst"], "type `atomic`"),
        (["%n = shl i64 1, 64"], "never set"),
        (["call void @___rzz(i64 %q, i64 %q, double 1.000000e+00)"], "a qubit that it doesn't have"),
        (["store <2 x i1> <i1 true, i1 false>, ptr %cell"], "vector of bits"),
        (["%n = bitcast <1 x double> <double 1.000000e+00> to i64"], "vector as another type"),
        (["%n = bitcast <2 x i32> <i32 1, i32 poison> to i64"], "never set"),
        (["br label %spin", "spin:", "br label %spin", "never:"], "runs for too long"),
    ],
)
def test_refusals(lines, reason, monkeypatch):
    monkeypatch.setattr(paths, "MOST_WORK", 20_000)
    with pytest.raises(CannotLift, match=reason):
        lift(*lines)


def test_what_no_shot_reaches_is_no_reason_to_refuse():
    circuit = lift(
        *("br i1 %m, label %again, label %end", "again:", "br i1 %m, label %end, label %never"),
        *("never:", "%x = call i64 @elsewhere()", "br label %end"),
        *("end:", "%n = phi i64 [ 4, %start ], [ 5, %again ], [ %x, %never ]"),
    )
    assert reported(circuit) == ["4", "5"]


def test_an_undefined_operand_counts_as_0_only_in_a_mask():
    unset, bit = "%unset = load i64, ptr %cell", "%bit = zext i1 %m to i64"
    assert reported(lift(unset, bit, "%n = or i64 %bit, %unset")) == ["0", "1"]
    for line in ("%n = add i64 %bit, %unset", "%n = or i64 %unset, %unset"):
        with pytest.raises(CannotLift, match="never set"):
            lift(unset, bit, line)


def test_a_vector_is_read_as_an_integer_with_its_first_lane_lowest():
    packed = lift(
        "%v = insertelement <4 x i1> <i1 true, i1 false, i1 false, i1 true>, i1 %m, i64 1",
        *("%b = bitcast <4 x i1> %v to i4", "%n = zext i4 %b to i64"),
    )
    unpacked = lift(
        *("%w = select i1 %m, i64 -4294967291, i64 8589934593", "%v = bitcast i64 %w to <2 x i32>"),
        *("%high = extractelement <2 x i32> %v, i64 1", "%n = sext i32 %high to i64"),
    )
    assert (reported(packed), reported(unpacked)) == (["9", "11"], ["2", "-1"])


def test_bytes_and_words_share_memory():
    circuit = lift(
        *("store i64 -1, ptr %cell", "%p = getelementptr i8, ptr %cell, i64 1", "%b = zext i1 %m to i8"),
        *("store i8 %b, ptr %p", "%half = load i32, ptr %cell", "%n = sext i32 %half to i64"),
    )
    assert reported(circuit) == [str(-1 - 0xFF00), str(-1 - 0xFE00)]


def test_a_store_to_a_chosen_address_leaves_the_other():
    circuit = lift(
        *("call void @llvm.memset.p0.i64(ptr %cell, i8 0, i64 16, i1 false)", "%i = zext i1 %m to i64"),
        *("%p = getelementptr [2 x i64], ptr %cell, i64 0, i64 %i", "store i64 7, ptr %p", "%n = load i64, ptr %cell"),
    )
    assert reported(circuit) == ["7", "0"]


def test_a_byte_stored_at_a_chosen_address_leaves_the_rest_of_its_word():
    circuit = lift(
        *("%i = zext i1 %m to i64", "%word = shl i64 %i, 16", "store i64 %word, ptr %cell"),
        *("%p = getelementptr i8, ptr %cell, i64 %i", "store i8 1, ptr %p", "%n = load i64, ptr %cell"),
    )
    assert reported(circuit) == [str(0x000001), str(0x010100)]


@pytest.mark.parametrize(
    "lines",
    [
        ["%x = and i64 %unset, 0"],
        ["%high = shl i64 %unset, 8", "%both = or i64 %high, 256", "%x = and i64 %both, 255"],
        ["%bit = trunc i64 %unset to i1", "%x = select i1 %bit, i64 0, i64 0"],
    ],
)
def test_a_defined_value_made_from_an_undefined_one_is_not_taken_for_the_other_side(lines):
    assert reported(lift("%unset = load i64, ptr %cell", *lines, "%n = select i1 %m, i64 %x, i64 7")) == ["7", "0"]


@pytest.mark.parametrize(("code", "ending"), [(999, "exit"), (1000, "panic")])
def test_the_first_code_of_a_panic(code, ending):
    assert lift(f"call void @panic(i32 {code}, ptr @tag)").endings[0].ending == ending


def test_a_merge_leaves_a_constant_table_alone():
    circuit = lift(
        *("br i1 %m, label %fresh, label %end", "fresh:", "%new = call ptr @heap_alloc(i64 8)"),
        *("store i64 40, ptr %new", "br label %end", "end:", "%p = phi ptr [ @table, %start ], [ %new, %fresh ]"),
        *("%a = load i64, ptr %p", "%b = load i64, ptr @table", "%n = add i64 %a, %b"),
    )
    assert reported(circuit) == ["6", "43"]


def test_arrays_that_results_swap_many_times():
    lines = ["%a0 = getelementptr i64, ptr %cell, i64 0", "%b0 = getelementptr i64, ptr %cell, i64 1"]
    lines += ["store i64 0, ptr %a0", "store i64 1, ptr %b0"]
    for old, new in itertools.pairwise(range(41)):
        lines += [f"%m{new} = call i1 @___measure(i64 %q)"]
        lines += [f"%{x}{new} = select i1 %m{new}, ptr %{y}{old}, ptr %{x}{old}" for x, y in ("ab", "ba")]
    circuit = lift(*lines, "%n = load i64, ptr %a40")
    for swaps in range(41):
        assert follow_record(circuit, [0] + [1] * swaps).shot.fields[0][1].text == str(swaps % 2)


def test_vectors():
    circuit = lift(
        *("store <2 x i64> <i64 3, i64 5>, ptr %cell", "%v = load <2 x i64>, ptr %cell"),
        *("%bits = insertelement <2 x i1> <i1 poison, i1 true>, i1 %m, i64 0", "%w = zext <2 x i1> %bits to <2 x i64>"),
        *("%sum = add <2 x i64> %v, %w", "%tens = mul <2 x i64> %sum, splat (i64 10)"),
        "%mixed = shufflevector <2 x i64> %tens, <2 x i64> %v, <4 x i32> <i32 3, i32 0, i32 1, i32 2>",
        *("%small = icmp ult <4 x i64> %mixed, splat (i64 35)", "%last = extractelement <4 x i64> %mixed, i64 3"),
        "%kept = select <4 x i1> %small, <4 x i64> %mixed, <4 x i64> zeroinitializer",
        *("%total = call i64 @llvm.vector.reduce.add.v4i64(<4 x i64> %kept)", "%n = mul i64 %total, %last"),
    )
    assert reported(circuit) == [str((5 + 30 + 3) * 3), str((5 + 3) * 3)]


def test_a_float_of_many_bits_but_few_results_is_compared():
    lines = ["%k0 = zext i1 %m to i64"]
    for old, new in itertools.pairwise(range(5)):
        lines += [f"%m{new} = call i1 @___measure(i64 %q)", f"%i{new} = zext i1 %m{new} to i64"]
        lines += [f"%t{new} = mul i64 %k{old}, 37", f"%k{new} = add i64 %t{new}, %i{new}"]
    lines += ["%f = sitofp i64 %k4 to double", "%big = fcmp ogt double %f, 1.000000e+06", "%n = zext i1 %big to i64"]
    assert reported(lift(*lines)) == ["0", "1"]


@pytest.mark.parametrize("kind", [CannotLift, paths.PastLimit, LiftMismatch])
def test_a_refusal_keeps_its_kind_in_the_cache(kind):
    kept = pickle.loads(pickle.dumps(kind("of this", None)))
    assert (type(kept), kept.reason) == (kind, "of this")


def test_a_retry_loop_whose_attempts_take_ever_more_work_is_cut_short(monkeypatch):
    monkeypatch.setattr(paths, "MOST_WORK", 100_000)
    monkeypatch.setattr(lifter, "_LITTLE_WORK", 10_000)
    circuit = lift(
        *("br label %try", "try:", "%before = phi i64 [ 0, %start ], [ %n, %measure ]", "%n = add i64 %before, 1"),
        *("br label %count", "count:", "%i = phi i64 [ 0, %try ], [ %next, %count ]", "%next = add i64 %i, 1"),
        *("%more = icmp ult i64 %next, %n", "br i1 %more, label %count, label %measure", "measure:"),
        *("%failed = call i1 @___measure(i64 %q)", "br i1 %failed, label %try, label %end", "end:"),
    )
    assert not circuit.is_finished
    assert follow_record(circuit, [1] * 10).shot.fields[0][1].text == "10"
