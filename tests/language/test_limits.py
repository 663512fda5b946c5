"""Past a limit, the error names it. Each of these inputs would otherwise hang or exhaust memory."""

import pytest

import boundcheck
from benchmarks import fuzz
from boundcheck import InputError
from boundcheck.checks.check import evaluate_examples
from boundcheck.language import limits
from boundcheck.language.claim import parse_claim

TWO_LOSSES = 'Z = [{ kind = "square", b = 1 }, { kind = "square", b = -3 }]'


def claim(side):
    return f'claim = "{side} <= 1"\n'


def lets(count, formula):
    return claim("a0") + "[let]\n" + "".join(f'a{k} = "{formula(k)}"\n' for k in range(count))


def sgd(side, setting, example, more=""):
    return (
        f'setting = "{setting}"\nalgorithm = "sgd"\n{more}\n{claim(side)}[[example]]\n{TWO_LOSSES}\n{example}'
    )


AT_LOAD = {
    "tower": (claim("9^9^9^9"), "exponent is over the limit"),
    "range": (claim("sum(range(10^12))"), "limit of 100,000 entries"),
    "nested": (claim("sum(sum(i * j for i in range(10^4)) for j in range(10^4))"), "600,000 operations"),
    "flattened": (claim("sum(1 for i in range(10^4) for j in range(10^4))"), "600,000 operations"),
    "long circle": (lets(300, lambda k: f"a{(k + 1) % 300}"), "cycle"),
    "long chain": (lets(300, lambda k: f"a{k + 1}" if k < 299 else "1"), "depth limit"),
    "doubling": (
        lets(20, lambda k: f"sum(a{k + 1} for i in [1]) + sum(a{k + 1} for j in [2])" if k < 19 else "1"),
        "30,000 parts",
    ),
    "brackets": (claim("(" * 4000 + "1" + ")" * 4000), "depth limit"),
    "signs": (claim("-" * 9000 + "1"), "depth limit"),
    "terms": (claim("1+" * 4000 + "1"), "depth limit"),
    "characters": (claim("1 + " * 4000 + "1"), "10,000 characters"),
    "digits": (claim("1e5000"), "1,000 digits"),
    "lets": (lets(1001, str), "1,000 entries"),
    "file": (claim("1") + "#" * limits.FILE_BYTES, "size limit"),
    "lists": (claim("1") + "note = " + "[" * 10**5, "limit on nesting"),
    "dotted key": (claim("1") + "a." * 10**5 + "a = 1", "30 parts"),
    "terms of a loss": (
        'setting = "function"\n' + claim("d") + "[[example]]\nf = [" + '{kind="cap"},' * 201 + "]",
        "200 terms",
    ),
}
IN_AN_EXAMPLE = {
    "paths": (
        sgd("E(w[0])", "dataset", f"counts = [1, 1]\neta = {[2**k for k in range(60)]}"),
        "262,144 outcomes",
    ),
    "datasets": (
        sgd("E(F_S(w))", "population", "probs = [0.5, 0.5]\nn = 1e9\neta = [1]"),
        "262,144 outcomes",
    ),
    "pairs": (
        sgd("worst_pair(E(w[0]))", "population", "probs = [1, 0]\nn = 1e6\neta = [1]"),
        "262,144 outcomes",
    ),
    "batch": (sgd("E(w[0])", "dataset", "counts = [1, 1]\neta = [1]", "batch = 10000"), "500 draws"),
    "range of n": (sgd("sum(range(n))", "dataset", "counts = [1e9, 1]\neta = [1]"), "100,000 entries"),
    "wide loop": (
        sgd(
            "sum(E(i * w[0]) for i in range(9999))",
            "dataset",
            f"counts = [1, 1]\neta = {[2**k for k in range(16)]}",
        ),
        "operations",
    ),
    "triangle": (claim("sum(sum(range(j)) for j in range(10^5))") + "[[example]]", "operations"),
}


@pytest.mark.parametrize("name", AT_LOAD)
def test_a_limit_that_the_file_shows_is_met_at_load(name, tmp_path):
    text, words = AT_LOAD[name]
    (tmp_path / "big.claim.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        boundcheck.load(tmp_path / "big.claim.toml")


@pytest.mark.parametrize("name", IN_AN_EXAMPLE)
def test_an_example_past_a_limit_is_bad_input(name):
    text, words = IN_AN_EXAMPLE[name]
    with pytest.raises(InputError, match=rf"big:\d+: example 1: .*{words}"):
        evaluate_examples(parse_claim(text, "big"))


@pytest.mark.parametrize(
    "wrapper", ["abs({})", "max(1, {})", "E({})", "sum({} for i in [1])", "({} if 1 < 2 else 0)"]
)
def test_the_deepest_formula_that_loads_fits_pythons_stack(wrapper):
    def nested(core, depth):
        return core if depth == 0 else wrapper.format(nested(core, depth - 1))

    for depth in range(limits.FORMULA_DEPTH, 0, -2):
        text = sgd(f"-E({nested('w[0]', depth)})", "dataset", "counts = [1, 1]\nT = 1", 'step_size = "1"')
        try:
            deepest = parse_claim(text, "deep")
            break
        except InputError:
            continue
    assert depth >= 24
    assert evaluate_examples(deepest).verdict == "holds"


def test_fuzzed_inputs_end_in_a_verdict_or_an_input_error():
    outcomes = {fuzz.outcome(fuzz.an_input(seed)[1]) for seed in range(450)}
    assert outcomes >= {"holds", "refuted", "inconclusive", "refused"}
