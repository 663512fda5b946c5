"""Whole claims, each with one small example, from a seed."""

import math
import random
import re
from dataclasses import dataclass, field, replace

from tests.meaning.examples import DECLARED, an_example
from tests.meaning.formulas import PASTED
from tests.meaning.productions import ALWAYS_BRANCHES, BRANCHES, LEAVES, SEQUENCES, SOLVED

_HOLE = re.compile(r"<([A-Z])(\d?)(?::(\w+))?>")
# Few names, so that loops shadow each other and a let meets another loop's variable of the same name.
_LOOP_NAMES = {"K": "ij", "N": "xy", "P": "vp", "L": "zef", "V": "ao", "M": "AB", "R": "CD"}
_LET_TYPES = "NPCLBVOM"
_MOST_DRAW_SITES = 3
# With the number of outcomes of each.
_RANDOM = {
    "rv_k": ("binomial(2, q)", 3),
    "rv_c": ({"law": "choice([q, 0, 1 - q])", "length": 3}, 8),
    "rv_s": ({"law": "rademacher()", "length": [2, 1]}, 4),
    "rv_x": ({"min": -2, "max": 2, "length": 2}, 6),
    "rv_y": ({"min": -2, "max": 2, "length": 2, "identical": False}, 4),
    "rv_a": ({"min": -2, "max": 2, "length": 2, "adapted": True}, 4),
    "rv_m": ({"min": -2, "max": 2, "length": 2, "mean": 0}, 4),
    "rv_d": ("draw(coef)", 3),
    "rv_p": ("bernoulli(q)", 4),
}
_MOST_EVALUATIONS = 70
OBJECTS = "functions, operators or sets beyond losses and a ball"
_OBJECT_WORDS = r"fn|op_|ops|set_a|sets|ridge|linear|infimum|resolvent|root|fixed_point|lmo|diameter|onto"


@dataclass(frozen=True)
class Generated:
    fields: dict
    constructs: frozenset[str]


@dataclass(frozen=True)
class Place:
    """Where in a claim a formula is being written."""

    part: str
    random: bool = True
    paired: bool = False
    variables: dict = field(default_factory=dict)
    """Each name's type, and whether E may read it."""
    repeats: tuple = ()
    """The sizes whose product bounds how often the formula is evaluated."""
    loops: int = 0
    only_losses: bool = False


def generate(seed, index):
    return _Writer(random.Random(f"{seed} {index}")).claim()


class _Writer:
    def __init__(self, rng):
        self._rng, self._constructs = rng, set()
        self._setting = self._pick(numbers=5, function=3, dataset=5, neighbors=7, population=7)
        self._fields = {"setting": self._setting}
        self._facts = set()
        """Words of `Production.needs` that are true all over the claim."""
        self._lets, self._let_uses = {}, []
        self._draws, self._forms = [], []
        """The `repeats` of each draw, and of the inside of each form over chance."""

    def _pick(self, **weights):
        (word,) = self._rng.choices(list(weights), list(weights.values()))
        self._constructs.add(word)
        return word

    def _maybe(self, chance, construct=""):
        if happens := self._rng.random() < chance:
            self._constructs.add(construct)
        return happens

    def claim(self):
        rng, fields = self._rng, self._fields
        if self._maybe(0.5 if self._setting == "numbers" else 0.2):
            self._facts.add(rng.choice(list(_RANDOM)[: -1 if self._setting == "numbers" else None]))
        if self._maybe(0.7 if self._setting == "numbers" else 0.3):
            self._facts |= {"objects", "solving"}
        if self._setting != "numbers" or "objects" in self._facts:
            self._learning_fields()
        top = Place("claim", random=False, paired=self._setting == "neighbors")
        left = self._side(top)
        if self._maybe(0.12, "tie"):
            right = left
            self._forms *= 2
        else:
            right = self._side(top) if rng.random() < 0.2 else self._write("N", top, 0)
        relation = rng.choice(["<=", ">=", "==", "<", ">"])
        self._constructs.add(relation)
        fields["claim"] = f"{left} {relation} {right}"
        if self._setting == "numbers" and "points" in self._facts:
            # A point gives the claim its dimension.
            fields["claim"] = f"u[0] + {left} {relation} u[0] + {right}"
        if self._maybe(0.05, "assume"):
            fields["assume"] = [self._fill("<C> or <C> or <F> > 0", top, 0)]
        if "twice(" in repr([fields, self._lets]):
            self._lets["twice(arg, other)"] = "sum(arg * (arg - at) for at in range(2)) + other"
        if self._lets:
            fields["let"] = self._lets
        words = set(re.findall(r"[A-Za-z_][A-Za-z_0-9]*", repr(fields)))
        if named := {name: law for name, (law, _) in _RANDOM.items() if name in words}:
            fields["random"] = named
            words |= set(re.findall(r"\w+", repr(named)))
        words |= {"set_a"} if "in_a" in words else set()
        fields["vars"] = {name: declared for name, declared in DECLARED.items() if name in words}
        if fields.get("domain") == "convex" or any(re.match(_OBJECT_WORDS, word) for word in words):
            self._constructs.add(OBJECTS)
        if self._maybe(0.06, "pasted signs"):
            for pasted, plain in PASTED.items():
                edge = r"\b" * plain.isalnum()
                fields["claim"] = re.sub(edge + re.escape(plain) + edge, pasted, fields["claim"])
        example, constructs = an_example(rng, fields, self._sizes("random_t" in words))
        return Generated({**fields, "example": [example]}, frozenset(self._constructs | constructs) - {""})

    def _side(self, top):
        if "objects" in self._facts and self._facts.isdisjoint({"algorithm", "Z", *_RANDOM}):
            # Small claims are cheap, and the solvers have many corners.
            return self._fill(self._choose(SOLVED, top), top, 1)
        if self._setting == "numbers" and not self._facts and self._rng.random() < 0.9:
            return self._write("N", top, 3)
        if "coupled" in self._facts and self._rng.random() < 0.6:
            form = "<J>" if top.paired else self._rng.choice(["mean_pair(<J:pair>)", "worst_pair(<J:pair>)"])
            return self._fill(form, top, 0)
        if "certain" in self._facts and self._maybe(0.3, "no E where nothing is drawn"):
            self._forms.append(())
            return self._write("N", replace(top, part="certain", random=True), 2)
        return self._write("F", top, self._rng.choice([1, 1, 2, 2, 3]))

    def _learning_fields(self):
        rng, fields, facts = self._rng, self._fields, self._facts
        facts |= {"points"} if self._setting in ("numbers", "function") else {"points", "Z"}
        if self._maybe(0.27):
            fields["domain"] = rng.choice(["ball", "convex"])
            self._constructs.add(f"domain {fields['domain']}")
            facts |= {"domain", "ball"} if fields["domain"] == "ball" else {"domain"}
        if self._setting == "numbers":
            algorithm = self._pick(table=1, no_algorithm=2)
            self._constructs.add("a table in numbers" * (algorithm == "table"))
        else:
            facts.add("losses")
            if self._maybe(0.5 if "objects" in facts else 0.04):
                fields["losses"] = ["convex"]
                facts |= {"convex", "solving"}
            algorithm = self._pick(table=12, sgd=4, gd=1, adagrad_norm=0.7, arbitrary=1, no_algorithm=1.5)
        if algorithm == "no_algorithm":
            return
        fields["algorithm"] = algorithm
        facts.add("algorithm")
        if algorithm == "arbitrary":
            return
        if algorithm == "sgd" and self._maybe(0.1, "several algorithms"):
            fields["algorithm"] = rng.sample(["sgd", "gd"], 2)
        facts.add("steps")
        if self._maybe(0.25, "step_size"):
            fields["step_size"] = rng.choice(["1 / (t + 2)", "q", "q / (t + d)", "1 / T", "1 / sqrt(t + 1)"])
        if self._maybe(0.25, "start"):
            start = self._write("P", Place("start"), 1)
            fields["start"] = f"project({start})" if "domain" in facts else start
        samples = algorithm in ("sgd", "adagrad_norm") or (algorithm == "table" and rng.random() < 0.5)
        if samples and "Z" in facts:
            facts.add("samples")
            fields["sampling"] = self._pick(iid=2, shuffle=1.5, cyclic=1.2)
            self._constructs.add(f"{fields['sampling']} in {self._setting}")
            if self._maybe(0.25, "batch"):
                fields["batch"] = rng.choice([2, 2, 3])
        if algorithm == "table":
            fields["algorithm"] = self._table()
        if self._maybe(0.25, "output"):
            fields["output"] = self._write("P", Place("output"), rng.choice([0, 1]))
        is_sampled = fields.get("sampling", "cyclic") != "cyclic" or self._setting == "population"
        if not (is_sampled or self._draws or re.search("random_t|rv_", repr([fields, self._lets]))):
            facts.add("certain")

    def _table(self):
        rng, facts, table = self._rng, self._facts, {"init": [], "step": []}
        variables = {"w": ("P", False)}

        def line(part, text, name=None, type_=None):
            place = Place(part, variables=dict(variables), repeats=("T",) * (part == "step"))
            table[part].append(self._fill(text, place, rng.choice([0, 1, 1])))
            if name:
                variables[name] = (type_, False)

        if self._maybe(0.35, "a point as state"):
            line("init", rng.choice(["m = zero", "m = <P>"]), "m", "P")
            facts.add("point_state")
        if self._maybe(0.25, "a number as state"):
            line("init", "s = <N>", "s", "N")
            facts.add("number_state")
        if self._maybe(0.15):
            line("init", "row = [<N>, 0]")
            facts.add("row_state")
        if "objects" in facts and self._maybe(0.2):
            line("init", "acc = ridge(1)", "acc", "V")
            facts.add("function_state")
        variables["t"] = ("K", True)
        if "acc" in variables:
            line("step", rng.choice(["acc += <V>", "acc = acc / 2 + linear(<P>)"]))
        if self._maybe(0.3, "local name"):
            line("step", "g = <P>", "g", "P")
        if self._maybe(0.08, "local loss"):
            line("step", "chosen = <L>", "chosen", "L")
        if self._maybe(0.1, "local list"):
            line("step", "entries = [<N:whole>]")
            facts.add("list")
        if "m" in variables:
            line("step", rng.choice(["m = m / 2 + <P>", "m += <P>", "m = <P>"]))
        updates = ["w -= eta[t] * <P>", "w = w / 2 + <P>", "w += sum(<D:each>)", "w += <N>"]
        updates += ["w += sum(<D:each>)", "w += <D>"]
        if "samples" in facts:
            updates = ["w -= eta[t] * grad(f, <P>)", "w = w - <N> * grad(f, w) / 2", "w += f(u) * <P>"]
        if "objects" in facts and self._maybe(0.6, "objects in a table"):
            first = "grad(f, w)" if "samples" in facts else rng.choice(["<O>(w)", "<B>", "<P>"])
            updates = ["prox(<V>, {}, eta[t])", "resolvent(<M>, {}, eta[t])", "project({}, onto=<R>)"]
            updates += ["w / 2 + lmo(<R>, {})", "argmin(<V> + linear({}) + ridge(1))"]
            updates = [f"w = {each.format(f'w - eta[t] * {first}')}" for each in updates]
        elif self._setting in ("neighbors", "population") and self._maybe(0.25, "a draw for each example"):
            facts.add("coupled")
            updates = ["w += sum(<X:examples>)"]
        line("step", rng.choice(updates))
        if "row_state" in facts:
            line("step", rng.choice(["row[<I> % 2] += <N>", "row[t % 2] = <N>", "row = [row[1], <N>]"]))
        if "s" in variables:
            line("step", rng.choice(["s += <N>", "s = <N> - s", "s *= <N>", "s /= 1 + abs(<N>)"]))
        if self._maybe(0.1, "w assigned twice"):
            line("step", rng.choice(["w *= 0.5", "w -= <P>"]))
        return {part: lines for part, lines in table.items() if lines}

    def _allows(self, place):
        """The words of `Production.needs` that are true here."""
        facts, part, is_population = self._facts, place.part, self._setting == "population"
        in_claim = part in ("claim", "certain")
        truths = {
            "data": "Z" in facts and (place.random or place.paired or not is_population),
            "pair": place.paired,
            "population": is_population and in_claim,
            "pair_forms": is_population and in_claim and not place.paired,
            "f": self._setting == "function" or (part == "step" and "samples" in facts),
            "output": "algorithm" in facts and in_claim and place.random,
            "result": "algorithm" in facts and in_claim,
            "history": "steps" in facts and place.random and (in_claim or part == "output"),
            "random_t": "steps" in facts and place.random and part != "certain",
            "named": place.random and part != "certain",
            "step": part == "step",
            "list": "list" in facts and part == "step",
            "draws": not in_claim and len(self._draws) < _MOST_DRAW_SITES,
            "forms": (in_claim or (part == "output" and not is_population)) and len(self._forms) < 4,
            "any_function": not place.only_losses,
            "inside": place.random,
            "outside": not place.random and not place.loops,
        }
        return (facts - truths.keys()) | {word for word, truth in truths.items() if truth}

    def _choose(self, productions, place, keep=lambda text: True):
        allowed = self._allows(place)
        options = [each for each in productions if each.needs <= allowed and keep(each.text)]
        (chosen,) = self._rng.choices(options, [each.weight for each in options])
        self._constructs.add(chosen.construct)
        return chosen.text

    def _write(self, type_, place, depth):
        """A formula that can stand beside any operator without brackets."""
        rng = self._rng
        if type_ in _LET_TYPES and not place.only_losses and (name := self._an_earlier_let(type_, place)):
            return name
        first_draw = len(self._draws)
        text = self._fresh(type_, place, depth)
        if type_ not in _LET_TYPES or rng.random() > (0.25 if type_ == "B" else 0.06):
            return text
        name = f"let_{chr(97 + len(self._lets) % 26) * (1 + len(self._lets) // 26)}"
        self._lets[name] = text
        draws = [repeats[len(place.repeats) :] for repeats in self._draws[first_draw:]]
        self._let_uses.append((name, type_, place, draws))
        self._constructs.add("let that draws" if draws else "let")
        if place.variables.keys() & set(re.findall(r"\w+", text)):
            self._constructs.add("let that reads a loop or a table")
        return name

    def _an_earlier_let(self, type_, place):
        fitting = [
            (name, draws)
            for name, own_type, own, draws in self._let_uses
            if (own_type, own.part) == (type_, place.part)
            and (own.random, own.paired) in ((place.random, place.paired), (False, False))
            and (own.paired == place.paired or "pair(" not in repr(self._lets))
            and own.variables.items() <= place.variables.items()
            and len(self._draws) + len(draws) <= _MOST_DRAW_SITES
        ]
        if not fitting or not self._maybe(0.3, "let used again"):
            return None
        name, draws = self._rng.choice(fitting)
        self._draws += [(*place.repeats, *repeats) for repeats in draws]
        return name

    def _fresh(self, type_, place, depth):
        rng = self._rng
        if type_ == "B":
            return self._draw(place)
        if type_ in ALWAYS_BRANCHES:
            return self._fill(self._choose(ALWAYS_BRANCHES[type_], place), place, depth)
        if depth > 0 and type_ in BRANCHES and rng.random() < 0.85:
            text = self._fill(self._choose(BRANCHES[type_], place), place, depth - 1)
            return f"({text})" if type_ == "N" and "^" in text else text
        wanted = {"N": "NNK", "I": "K", "L": "LV", "O": "M"}.get(type_, type_)
        names = [name for name, (own, _) in place.variables.items() if own in wanted]
        if (
            names
            and not (place.only_losses and type_ == "L")
            and rng.random() < (0.65 if place.loops else 0.35)
        ):
            return names[-1] if rng.random() < 0.6 else rng.choice(names)
        # Leaves have holes too, and past some depth only the plainest are left.
        plain = depth < -1 and type_ not in "CIV"
        text = self._choose(LEAVES[type_], place, lambda text: not (plain and "<" in text))
        text = self._fill(text, place, min(depth, 0) - 1)
        return f"({text})" if "²" in text else text

    def _draw(self, place):
        rates = ["1 / 2", "1 / 2", "1 / 3", "q", "q", "1", "0"][: 7 if self._rng.random() < 0.2 else 5]
        rates += [f"1 / ({name} + 2)" for name, (type_, _) in place.variables.items() if type_ == "K"]
        self._draws.append((*place.repeats, "d"))
        self._constructs |= {f"draw in {place.part}", f"draw in {self._setting}"}
        self._constructs.add("draw in nested loops" if place.loops > 1 else "")
        rate = self._rng.choice(rates)
        if not self._maybe(0.4, "a law in a table"):
            return f"bernoulli({rate})"
        if self._maybe(0.6, "a law that depends on the run"):
            own = "w[0]" if "w" in place.variables else "F_S(u)" if "Z" in self._facts else "h"
            rate = f"(1 / 3 if {own} > 1 / 7 else {rate})"
        laws = [f"coin({rate})", f"binomial(2, {rate})", f"choice([{rate}, 0, 1 - {rate}])", "draw(range(2))"]
        if "Z" in self._facts and self._maybe(0.3, "draw(S)"):
            laws = ["(draw(S)(u) > 1 / 7)"]
        return self._rng.choice([f"bernoulli({rate} / (1 + u^2))", *(f"(zero + {law})" for law in laws * 2)])

    def _fill(self, template, place, depth):
        written = {}

        def hole(match):
            type_, digit, how = match.groups()
            if digit and (type_, digit) in written:
                text, draws = written[type_, digit]
                self._draws += draws
                return text
            first_draw = len(self._draws)
            if how in ("each", "whole", "examples"):
                text = self._generator(type_, place, depth, how)
            else:
                text = self._write(
                    type_, self._inside(how, place), min(depth, 0) if how in ("leaf", "loss") else depth
                )
            written[type_, digit] = text, self._draws[first_draw:]
            return text

        return _HOLE.sub(hole, template)

    def _inside(self, form, place):
        if form not in ("chance", "pair"):
            return replace(place, only_losses=form == "loss")
        variables = {name: about for name, about in place.variables.items() if about[1]}
        size = "pairs" if form == "pair" else "draws" if place.paired else "outcomes"
        self._forms.append(repeats := (*place.repeats, size))
        paired = place.paired or form == "pair"
        return replace(place, random=form == "chance", paired=paired, variables=variables, repeats=repeats)

    def _generator(self, type_, place, depth, how):
        clauses, whole = [], how == "whole"
        wanted = {"each": "", "whole": "whole", "examples": r"^L n"}[how]
        for _ in range(2 if place.loops == 0 and self._maybe(0.2, "several for clauses") else 1):
            text = self._choose(SEQUENCES, place, lambda text: re.search(wanted, text.partition(": ")[0]))
            about, _, template = text.partition(": ")
            element, size, *words = about.split()
            sequence = self._fill(template, replace(place, loops=place.loops + 1), -1)
            name = self._rng.choice(_LOOP_NAMES[element][: 2 if "f" in self._allows(place) else 3])
            variables = {key: value for key, value in place.variables.items() if key != name}
            variables[name] = (element, "fixed" in words or not place.random)
            place = replace(place, variables=variables, repeats=(*place.repeats, size), loops=place.loops + 1)
            clauses.append(f"for {name} in {sequence}")
            while not whole and self._maybe(0.28, "filter"):
                first_draw = len(self._draws)
                clauses.append(f"if {self._write('C', place, 0)}")
                self._constructs.add("draw in a filter" if len(self._draws) > first_draw else "")
        return " ".join([self._write(type_, place, depth), *clauses])

    def _sizes(self, reads_random_t):
        """Sizes that brute force can afford, or else the cheapest of those tried."""
        rng, tried = self._rng, []
        dimensions = [1, 2, 2] if "objects" in self._facts else [1, 1, 2]
        for attempt in range(24):
            # A size of 1 hides most faults, so it is a late resort.
            choices = [2, 2, 3, 3, 2, 4, 1] if attempt < 2 else [2, 2, 2, 3] if attempt < 10 else [1, 2, 2]
            sizes = {name: rng.choice(choices) for name in ("n", "T", "Z")}
            sizes["Z"] = max(sizes["Z"], 2) if attempt or self._setting == "neighbors" else sizes["Z"]
            sizes["d"] = 1 if attempt > 4 else rng.choice(dimensions)
            tried.append((self._evaluations(sizes, reads_random_t), attempt, sizes))
            if tried[-1][0] <= _MOST_EVALUATIONS:
                break
        return min(tried)[2]

    def _evaluations(self, sizes, reads_random_t):
        sizes, fields = {**sizes, "1": 1, "2": 2, "3": 3}, self._fields
        n, examples = sizes["n"], sizes["T"] * fields.get("batch", 1)
        positions = {"iid": n**examples, "shuffle": math.prod(n - draw % n for draw in range(examples))}
        tosses = sum(math.prod(sizes.get(size, 1) for size in repeats) for repeats in self._draws)
        sizes["draws"] = positions.get(fields.get("sampling"), 1) * 2**tosses * sizes["T"] ** reads_random_t
        sizes["draws"] *= math.prod(_RANDOM[name][1] for name in fields.get("random", ()))
        datasets = sizes["Z"] ** n if self._setting == "population" else 1
        sizes |= {"outcomes": sizes["draws"] * datasets, "pairs": datasets * sizes["Z"] * n}
        return max((math.prod(sizes[size] for size in repeats) for repeats in self._forms), default=1)
