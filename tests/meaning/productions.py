"""The forms that generated formulas take. Adding a construct to the fuzzer is adding one row.

A capital in angle brackets is a hole for a formula of that type. Holes that carry the same digit get the same
text, which is where a cache could merge two draws.

| type | is |
|---|---|
| N, P, C, L | a number, a point, a condition, a loss |
| K | a whole number from 0 that is not random |
| I | a whole number from 0 that may be random |
| B | a draw |
| V | a function that its words can make convex |
| O, M | an operator, and one that its words can make monotone |
| R | a set, which is never random |

A hole may add how it is read: `<N:chance>` is inside E, `<N:pair>` is inside a pair form, and `<N:each>` is
the text of a generator, from its entry to its last clause. `whole` is an `each` that is never empty, and
`leaf` is a small formula, and `loss` one that is made of the setting's own losses.
`examples` is an `each` over S or a part of it.
"""

import re
from typing import NamedTuple


class Production(NamedTuple):
    construct: str
    weight: float
    needs: frozenset[str]
    """What must be true of the place, in the words of `grammar.py`."""
    text: str


def _rows(*rows):
    return [
        Production(construct, weight / len(texts), frozenset(needs.split()), text)
        for construct, weight, needs, *texts in rows
        for text in texts
    ]


# fmt: off
LEAVES = {
    "N": _rows(
        ("constant", 1.5, "", "1", "2", "3", "0.5", "0.1", "(1 / 3)", "(-1)"),
        ("variable", 1, "", "h", "q", "coef[1]"),
        ("superscript", 0.05, "", "h²^3", "q²"),
        ("size", 0.4, "", "<K>"),
        ("coordinate", 4, "points", "<P>[0]", "<P>[d - 1]"),
        ("loss at a point", 5, "points", "<L>(<P>)"),
        ("eta[t]", 0.4, "steps", "eta[<I> % T]"),
        ("counts[i]", 1, "data", "counts[0]", "counts[<I> % len(Z)]"),
        ("counts2[i]", 0.7, "data pair", "counts2[<I> % len(Z)]"),
        ("probs[i]", 0.4, "population", "probs[<I> % len(Z)]"),
        ("radius", 0.3, "ball", "radius(W)"),
        ("max_norm", 0.3, "domain", "max_norm(W)"),
        ("diameter", 1, "objects", "diameter(<R>)"),
        ("class constant", 0.2, "objects", "(fn_s(u) / beta)"),
        ("a distribution", 0.3, "", "dist[<I> % 3]", "dot(dist, coef)", "tv(dist, [q, 0, 1 - q])"),
        ("a length that is a formula", 0.3, "steps", "timed[<I> % (T + 1)]", "mean(timed)"),
        ("a law with a given mean", 12, "named rv_m", "rv_m[<I> % 2]", "prod(rv_m)"),
        ("draw of a sequence", 12, "named rv_d", "rv_d"),
        ("state[t]", 3, "history number_state", "s[T]", "s[<I> % (T + 1)]"),
        ("state2[t]", 2, "history number_state pair", "s2[T]", "s2[<I> % (T + 1)]"),
        ("draw as a number", 4, "draws", "<B>[0]", "sum(<B>)"),
        ("sequence as state", 4, "history row_state", "row[T][<I> % 2]", "sum(row[1])", "len(row[T])"),
        ("sequence as state in a table", 2, "step row_state", "row[<I> % 2]", "dot(row, row)"),
        ("entry of a table of numbers", 0.4, "", "grid[<I> % 2][<I> % 3]", "sum(grid[<I> % 2])"),
        ("random binomial", 8, "named rv_k", "rv_k"),
        ("copies by counts", 8, "named rv_c", "sum(rv_c)", "max(rv_c)", "mean(each^2 for each in rv_c)"),
        ("copies by position", 8, "named rv_c", "sum((rv_c[at] + <N>)^2 for at in range(len(rv_c)))",
            "max(rv_c[at] * E(rv_c[at] + rv_c[0]) for at in range(len(rv_c)))"),
        ("copies in order", 8, "named rv_c", "rv_c[<I> % 3]", "rv_c[1]", "dot(rv_c, coef)", "sum(rv_c[1:])"),
        ("unknown law", 12, "named rv_x", "rv_x[<I> % 2]", "prod(rv_x)", "mean(rv_x)", "rv_x[0]"),
        ("laws that differ", 12, "named rv_y", "rv_y[<I> % 2]", "sum(rv_y)"),
        ("adapted laws", 12, "named rv_a", "rv_a[<I> % 2]", "prod(rv_a)", "rv_a[1]"),
        ("rows of copies", 12, "named rv_s", "rv_s[<I> % 2][0]", "sum(rv_s[1])"),
    ),
    "P": _rows(
        ("point variable", 1.5, "", "u"),
        ("zero", 0.4, "", "zero", "(zero + 1)"),
        ("w", 5, "output", "w"),
        ("w2", 4, "output pair", "w2", "(w - w2)"),
        ("path[t]", 2, "history", "path[T]", "path[1]", "path[<I> % (T + 1)]"),
        ("path[random_t]", 1, "history random_t", "path[random_t]"),
        ("path2[t]", 2, "history pair", "path2[1]", "path2[<I> % (T + 1)]"),
        ("path in a table", 1, "step", "path[t]", "path[0]", "path[max(t - 1, 0)]", "mean(path)"),
        ("state[t]", 3, "history point_state", "m[T]", "m[<I> % (T + 1)]"),
        ("state2[t]", 2, "history point_state pair", "m2[T]", "m2[<I> % (T + 1)]"),
        ("draw as a point", 5, "draws", "<B>"),
        ("a random point", 8, "named rv_p", "rv_p"),
        ("a point of a set", 0.5, "objects", "in_a"),
        ("operator table", 0.7, "objects", "op_t(u)", "(op_t + op_m)(zero)", "(2 * op_t)(u)"),
        ("may be off a table", 0.1, "objects", "op_t(<P>)", "fixed_point(op_t)"),
        ("solved in a table", 0.4, "objects", "root(op_t)", "op_t(root(op_t))",
            "resolvent(op_t, u + q * op_t(u), q)", "root(op_t, within=<R>)",
            "resolvent(op_t + grad(fn_s), u + op_t(u) + grad(fn_s, u), 1)"),
        ("argmin of a pl function", 0.3, "objects", "argmin(fn_pl)", "argmin(fn_pl, within=<R>)"),
    ),
    "V": _rows(
        ("declared function", 4, "objects", "fn_c", "fn_c", "fn_s", "fns[<I> % 2]"),
        ("ridge and linear", 1.5, "objects", "ridge(q)", "ridge(<N>)", "linear(<P>)"),
        ("function as state", 3, "history function_state", "acc[T]", "acc[<I> % (T + 1)]"),
        ("convex losses", 6, "convex", "<L:loss>"),
    ),
    "M": _rows(
        ("declared operator", 4, "", "op_m", "op_m", "ops[<I> % 2]"),
        ("grad as an operator", 1.5, "", "grad(<V>)", "grad(fn_c)"),
    ),
    "O": _rows(
        ("", 2, "", "<M>", "op_m"),
        ("operator that is not monotone", 2, "", "op_l"),
        ("grad as an operator", 1, "", "grad(<L>)"),
    ),
    "R": _rows(
        ("declared set", 3, "", "set_a", "set_a", "sets[0]"),
        ("choice of a set", 1, "", "sets[<K> % 2]"),
        ("W as a set", 4, "domain", "W"),
    ),
    "L": _rows(
        ("f", 4, "f", "f"),
        ("declared function", 5, "objects any_function", "fn_any", "fn_any", "fn_w", "fn_c", "fns[1]"),
        ("Z[i]", 1, "Z", "Z[0]", "Z[<I> % len(Z)]"),
        ("S[i]", 4, "data", "S[0]", "S[n - 1]", "S[<I> % n]"),
        ("S[t] in a table", 2, "data step", "S[t % n]"),
        ("S2[i]", 4, "data pair", "S2[0]", "S2[n - 1]", "S2[<I> % n]"),
        ("F_S", 1.5, "data", "F_S"),
        ("F_S2", 1, "data pair", "F_S2"),
        ("F", 1, "population", "F"),
        ("removed and added", 1.5, "pair", "removed", "added"),
        ("drawn[t]", 2.5, "history losses", "drawn[0]", "drawn[T - 1]", "drawn[<I> % T]"),
        ("drawn2[t]", 2, "history pair", "drawn2[0]", "drawn2[<I> % T]"),
        ("drawn in a table", 0.4, "step f", "drawn[0]", "drawn[max(t - 1, 0)]", "drawn[T - 1]"),
    ),
    "C": _rows(
        ("comparison", 4, "", "(<N> < <N>)", "(<N> >= <N>)", "(<N> > 1 / 7)", "(<N> <= 3 / 7)"),
        ("equal numbers", 1, "", "(<I> == <I>)", "(<I> % 2 != 0)", "(<N> == <N>)"),
        ("equal points", 1, "points", "(<P> == <P>)", "(<P> != <P>)", "(<P> == 0)"),
        ("hit", 3, "history pair", "hit", "(not hit)"),
        ("draw as a condition", 6, "draws", "(<B>[0] == 1)", "(<B> != zero)", "(0 < <B>[0] <= 1)"),
        ("in a set", 2, "objects", "(<P> in <R>)", "(<P> not in <R>)", "(project(<P>, onto=<R1>) in <R1>)"),
        ("True and False", 0.1, "", "True", "False"),
    ),
    "K": _rows(
        ("constant", 2, "", "0", "1", "2"),
        ("size", 1, "steps", "T", "(T - 1)"),
        ("size", 1, "Z", "n", "(n - 1)"),
        ("size", 0.3, "points", "d"),
        ("whole variable", 0.2, "", "whole"),
    ),
    "I": _rows(
        ("size", 4, "", "<K>"),
        ("random_t as an index", 2, "random_t", "random_t"),
        ("a count as an index", 1, "data", "counts[0]"),
        ("hit as an index", 0.5, "history pair", "(1 * hit)"),
        ("a random variable as an index", 4, "named rv_k", "rv_k"),
        ("a random variable as an index", 4, "named rv_c", "rv_c[0]", "sum(rv_c)"),
        ("draw as an index", 2, "draws", "<B>[0]"),
    ),
}
BRANCHES = {
    "N": _rows(
        ("arithmetic", 5, "", "(<N> + <N>)", "(<N> - <N>)", "(<N> * <N>)", "(<N> / (1 + abs(<N>)))"),
        ("power", 2, "", "<N>^2", "<N>^2", "(-<N>^2)", "<N>^<K>", "(1 + abs(<N>))^(-1)"),
        ("% and //", 0.4, "", "(<N> % 0.7)", "(<N> // 0.3)", "((<I> - 2) % 3)", "((<I> - 3) // 2)"),
        ("rounding", 0.5, "", "floor(<N>)", "ceil(<N>)", "sign(<N>)"),
        ("irrational", 0.6, "", "sqrt(abs(<N>))", "exp(-abs(<N>))", "log(1 + <N>^2)", "Phi(<N>)",
            "abs(<N>)^(1 / 3)", "(pi * <N>)"),
        ("min and max of several", 1, "", "max(<N>, <N>)", "min(<N>, <N>, <N>)", "min(<N>, inf)"),
        ("the same text twice", 1.5, "", "(<N1> * <N1>)", "(<N1> + 2 * <N1>)", "(<N> + <N1> - <N1>)"),
        ("conditional", 1.5, "", "(<N> if <C> else <N>)"),
        ("condition as a number", 0.7, "", "(<C> * <N>)", "(<C> + <C>)", "sum(<C:each>)"),
        ("guarded by a conditional", 0.7, "", "(1 / <K1> if <K1> > 0 else <N>)",
            "(coef[<K1>] if <K1> < 2 else <N>)", "(1 / <N1> if <N1> != 0 else 2)"),
        ("guarded by a filter", 0.4, "data", "sum(1 / count for count in counts if count > 0)",
            "sum(Z[at](u) / counts[at] for at in range(len(Z)) if counts[at] != 0)"),
        ("may be undefined", 0.25, "", "(1 / <I>)", "log(<N>)", "sqrt(<N>)", "coef[<I> + 1]"),
        ("may be a negative index", 0.1, "", "coef[<I> - ceil(q)]"),
        ("reduction", 5, "", "sum(<N:each>)", "sum(<N:each>)", "prod(<N:each>)", "mean(<N:whole>)",
            "max(<N:whole>)", "min(<N:whole>)"),
        ("reduction that may be empty", 0.15, "", "max(<N:each>)", "mean(<N:each>)"),
        ("len", 0.5, "", "len([<N:each>])"),
        ("entry of a generator", 1, "", "[<N:whole>][0]", "[<N1:whole>][len([<N1:whole>]) - 1]",
            "sum([<N:each>][1:2])"),
        ("slice", 1, "", "sum([<N:whole>][<K>:])", "sum([<N:each>][:<K>])", "prod(coef[<K>:<K>])"),
        ("list", 0.6, "", "[<N>, <N>][<I> % 2]"),
        ("norm and dot", 2, "points", "norm(<P>)", "dot(<P>, <P>)", "dot(<P1>, <P1>)"),
        ("reduction of a point", 0.7, "points", "sum(<P>)", "max(<P>)", "prod(<P>)", "mean(<P>)"),
        ("loss at a point", 3, "points", "<L>(<P>)", "<L>(<P>)", "<L>(<N>)"),
        ("S beside S2", 2, "data pair", "sum(S[at](u) != S2[at](u) for at in range(n))",
            "sum((at + 1) * (S[at](<P1>) - S2[at](<P1>))^2 for at in range(n))"),
        ("env", 5, "solving", "env(<V>, <P>, q)"),
        ("env within a set", 3, "objects", "env(<V>, <P>, 2, within=<R>)"),
        ("infimum", 4, "objects", "infimum(<V>)", "infimum(<V> + ridge(q))", "infimum(<L>)"),
        ("infimum within a set", 3, "objects", "infimum(<V>, within=<R>)", "infimum(<L>, within=<R>)"),
        ("", 14, "objects", "<P>[0]", "sum(<P>)", "dot(<P>, u)", "<L>(<P>)"),
        ("norms of a point", 0.5, "points", "norm(<P>, 1)", "norm(<P>, 2)", "norm(<P>, inf)"),
        ("zip and enumerate", 0.8, "", "sum(one * two for one, two in zip(coef, [<N>, <N>]))",
            "sum((at + 1) * one for at, one in enumerate([<N:each>]))",
            "sum(at * (one - two) for at, (one, two) in enumerate(zip(coef, grid[1]), 1))"),
        ("zip of examples", 0.8, "data", "sum(one * own(u) for one, own in zip(coef, S))"),
        ("rows", 0.7, "", "sum([[<N>, <N>], [<N>]][<I> % 2])", "prod([<N>] if <C> else [<N>, <N>])",
            "sum(one * two for one, two in [[<N>, 2], [1, <N>]])", "max(sum(line) for line in grid)"),
        ("norm of a sequence", 0.6, "", "norm([<N:whole>], inf)", "norm([<N:each>], 1)",
            "norm([<N>, <N>])^2"),
        ("let with arguments", 0.8, "", "twice(<N>, <N>)"),
        ("counting", 0.3, "", "comb(<I> % 5, <I> % 3)", "factorial(<I> % 5)", "log2(1 + abs(<N>))"),
        ("kl and tv", 0.3, "", "kl(1 / (2 + <I>), q)", "tv([q, 0, 1 - q], [1 / 2, 1 / 4, 1 / 4])"),
        ("nested form", 1.2, "forms inside", "<F>"),
        ("draw in a loop", 6, "draws", "sum(<D:each>)"),
    ),
    "P": _rows(
        ("point arithmetic", 4, "", "(<P> + <P>)", "(<P> - <N>)", "(<N> * <P>)", "(<P> / 2)"),
        ("coordinatewise", 1.5, "", "(<P> * <P>)", "abs(<P>)", "max(<P>, <N>)", "min(<P>, <P>)", "<P>^2",
            "sign(<P>)", "(<P> / (1 + <P>^2))", "floor(<P>)"),
        ("the same text twice", 1.5, "", "(<P1> * <P1>)", "(<P1> + <P1>)", "(<P> + <P1> - <P1>)"),
        ("grad", 4, "", "grad(<L>, <P>)"),
        ("clip and project", 0.8, "", "clip(<P>, 1)", "clip(<P>, q)", "project(<P>)"),
        ("conditional", 1.5, "", "(<P> if <C> else <P>)", "(<P> if <C> else 1)"),
        ("reduction of points", 3, "", "sum(<P:each>)", "mean(<P:whole>)", "max(<P:whole>)"),
        ("list", 0.4, "", "[<P>, <P>][<I> % 2]"),
        ("slice of path", 1.5, "history", "mean(path[1:])", "mean(path[:T])", "sum(path[<K>:<K> + 1])"),
        ("may be out of range", 0.15, "history", "path[<I> + 1]", "path[<I> - d]"),
        ("E of a point", 0.7, "forms", "E(<P:chance>)"),
        ("prox", 5, "solving", "prox(<V>, <P>, q)", "env_grad(<V>, <P>, 0.5)", "prox(<V>, <P>, <N>)"),
        ("prox within a set", 3, "objects", "prox(<V>, <P>, q, within=<R>)",
            "env_grad(<V>, <P>, 1, within=<R>)"),
        ("prox of a weakly convex function", 2, "objects", "prox(fn_w, <P>, q / 2)",
            "prox(<V> - fn_s, <P>, q / 2)", "prox(fn_w + <V>, <P>, q / 4, within=<R>)"),
        ("argmin", 3, "solving", "argmin(<V>)"),
        ("argmin of a sum", 2, "objects", "argmin(<V> + ridge(q))"),
        ("argmin within a set", 2, "objects", "argmin(<V>, within=<R>)"),
        ("operator at a point", 5, "objects", "<O>(<P>)", "<O>(<P>)", "<O>(<N>)"),
        ("resolvent", 4, "objects", "resolvent(<M>, <P>, q)", "resolvent(<M>, <P>, 2)",
            "resolvent(<M> + op_l, <P>, q / 4)", "resolvent(-op_l, <P>, q / 4)"),
        ("root", 2, "objects", "root(<M>)", "root(<O>)"),
        ("root within a set", 2, "objects", "root(<M>, within=<R>)"),
        ("fixed_point", 2, "objects", "fixed_point(<O>)", "fixed_point(-<M>)", "fixed_point(op_l / 4)"),
        ("project onto a set", 3, "objects", "project(<P>, onto=<R>)"),
        ("lmo", 3, "objects", "lmo(<R>, <P>)"),
        ("draw in a loop", 4, "draws", "(u * sum(<D:each>))", "(zero + sum(<D:each>))"),
    ),
    "L": _rows(
        ("conditional loss", 1, "", "(<L> if <C> else <L>)"),
        ("list of losses", 0.5, "", "[<L>, <L>][<I> % 2]", "[<L:whole>][0]"),
        ("entry of a slice", 0.5, "data", "S[n - 1:][0]", "S[:n][<I> % n]"),
        ("may be out of range", 0.15, "data", "S[<I>]", "S[<I> - d]", "Z[<I>]"),
        ("", 5, "", "<L:leaf>"),
        ("arithmetic of functions", 8, "objects any_function", "(<L> + <L>)", "(<L> - <L>)",
            "(<N> * <L>)", "(<L> / <N>)", "(-<L>)", "(<N> - <L>)", "<V>", "<V>"),
        ("sum and mean of functions", 3, "objects any_function", "sum(<L:each>)", "mean(<L:whole>)"),
    ),
    "V": _rows(
        ("", 5, "", "<V:leaf>"),
        ("sum of convex functions", 5, "objects", "(<V> + <V>)", "(<V> + <V>)", "(<V> + <N>)", "(<V> / 3)",
            "(abs(<N>) * <V>)", "(<V> - linear(<P>))"),
        ("like terms cancel", 1, "objects", "(<V> + fn_any - fn_any)", "(2 * <V1> - <V1>)"),
        ("curvatures add", 2, "objects", "(<V> + ridge(4) - fn_s / 2)", "(fn_w + ridge(5))", "(<N> * fn_s)"),
        ("sum and mean of functions", 1.5, "objects", "sum(<V:each>)", "mean(<V:whole>)", "sum(fns)"),
        ("choice of a function", 1, "", "(<V> if <C> else <V>)", "[<V>, <V>][<I> % 2]"),
    ),
    "M": _rows(
        ("", 4, "", "<M:leaf>"),
        ("arithmetic of operators", 4, "", "(<M> + <M>)", "(abs(<N>) * <M>)", "(<M> / 2)",
            "(<M> + op_l - op_l)"),
        ("sum and mean of operators", 1, "", "sum(<M:whole>)", "mean(ops)"),
        ("choice of an operator", 1, "", "(<M> if <C> else <M>)", "[<M>, <M>][<I> % 2]"),
    ),
    "O": _rows(
        ("", 4, "", "<O:leaf>", "<M>"),
        ("arithmetic of operators", 4, "", "(<O> + <O>)", "(<O> - <O>)", "(<N> * <O>)", "(-<O>)"),
    ),
    "C": _rows(
        ("and, or, not", 3, "", "(<C> and <C>)", "(<C> or <C>)", "(not <C>)"),
        ("the same text twice", 0.7, "", "(<C1> and <C1>)", "(<C1> or not <C1>)"),
        ("chain", 0.7, "", "(<N> < <N> <= <N>)"),
        ("all and any", 1.2, "", "all(<C:each>)", "any(<C:each>)"),
        ("guarded by and, or", 0.8, "", "(<I1> > 0 and 1 / <I1> < 0.7)", "(<I1> >= 2 or coef[<I1>] > 0.1)"),
        ("", 5, "", "<C:leaf>"),
    ),
}
ALWAYS_BRANCHES = {
    # A number that is not random, whatever is inside it.
    "F": _rows(
        ("E", 6, "", "E(<N:chance>)", "E(<N:chance>^2)", "E[<N:chance>]"),
        # Means alone cannot tell which draws are shared.
        ("second moment of w", 3, "result", "E(dot(w, w) + <N:chance>)", "E(w[0]^2 * <N:chance>)"),
        ("w times w2", 6, "result pair", "E(dot(w, w2) + <N:chance>)", "E((w - w2)[0]^2 * <N:chance>)"),
        ("Pr", 1.5, "", "Pr(<C:chance>)", "Pr[<C:chance>]"),
        ("Pr(A, B)", 0.7, "", "Pr(<C:chance>, <C:chance>)", "Pr[<C:chance>, <C:chance>]"),
        ("worst", 1.5, "", "worst(<N:chance>)"),
        ("given", 1.5, "", "E(<N:chance>, given=<G:chance>)", "Pr(<C:chance>, given=<G:chance>)",
            "worst(<N:chance>, given=<G:chance>)"),
        ("Var", 0.8, "", "Var(<N:chance>)", "Var(<N:chance>, given=<G:chance>)"),
        ("Var of a point", 0.4, "points", "Var(<P:chance>)"),
        ("observed", 0.4, "", "dp_delta(observed(<I:chance>, <I:chance>), q)"),
        ("knowing", 1.2, "", "E(E(<N:chance>, knowing=<I:chance>)^2)",
            "E(Var(<N:chance>, knowing=<C:chance>))",
            "worst(Pr(<C:chance>, knowing=[<I:chance>, <I:chance>]))"),
        ("knowing S", 1, "result population", "Var(E(w, knowing=S))", "E(E(w[0], knowing=S[0])^2)"),
        ("entropy and info", 1, "", "entropy(<I:chance>)", "info(<I:chance>, <C:chance>)",
            "info(<C:chance>, <I:chance>, knowing=<I:chance>)", "entropy(<I:chance>, knowing=<C:chance>)"),
        ("guarded by given", 0.3, "", "E(1 / <I1:chance>, given=<I1:chance> > 0)"),
        ("form in a loop", 1.2, "outside", "sum(<F:each>)", "max(<F:whole>)"),
        ("mean_pair", 2.5, "pair_forms", "mean_pair(<F:pair>)", "mean_pair(<F:pair> * <N:pair>)",
            "mean_pair(<N:pair>)"),
        ("worst_pair", 2, "pair_forms", "worst_pair(<F:pair>)", "worst_pair(<N:pair>)"),
    ),
    # A condition that is seldom impossible.
    "G": _rows(
        ("", 1, "", "<C>"),
        ("", 2, "", "(<C> or <C>)", "(<C1> or Pr(<C1>) == 0)"),
    ),
    # What the joint law of the two runs decides.
    "J": _rows(("w times w2", 1, "", "E(dot(w, w2) + <N:chance>)", "E((w - w2)[0]^2 + <N:chance>)")),
    # The entry of a loop over examples.
    "X": _rows(("", 1, "", "(<B>[0] * <L:leaf>(u))", "(<B> * grad(<L:leaf>, w))", "<D>")),
    # A number that draws.
    "D": _rows(
        ("", 4, "", "<B>[0]", "(<B>[0] * <N:leaf>)"),
        ("draw under a conditional", 1.5, "", "(<B>[0] if <C:leaf> else 2)",
            "(<N:leaf> if <B>[0] == 1 else 0)"),
        ("draw in a loop", 1, "", "sum(<D:each>)"),
        ("draw times a loss", 3, "points", "(<B>[0] * <L:leaf>(u))"),
        ("the same draw twice", 1, "", "(<B1>[0] * <B1>[0])", "(<B1>[0] - <B1>[0])"),
    ),
}
# A whole side that reads one answer of a solver.
SOLVED = [
    row._replace(text=f"dot({row.text}, u + 1 / 7)" if type_ == "P" else row.text)
    for type_ in "NP"
    for row in BRANCHES[type_]
    if re.match(r"prox|env|argmin|infimum|resolvent|root|fixed_point", row.text)
]
# What a loop goes over: the type of its variable, and the size that bounds its turns.
# A `whole` sequence is never empty, and a `fixed` one is never random.
SEQUENCES = _rows(
    ("loop over a range", 3, "", "K 2 whole fixed: range(2)", "K 1 whole fixed: range(1)",
        "K 2 whole fixed: range(1, 4, 2)", "K 2 whole fixed: range(1, -1, -1)"),
    ("loop over a range", 2, "steps", "K T whole fixed: range(T)"),
    ("loop over a range", 2, "Z", "K n whole fixed: range(n)", "K Z whole fixed: range(len(Z))"),
    ("loop over a range that varies", 1, "", "K 2 fixed: range(min(<K>, 2))", "K 2 fixed: range(<K>, 2)"),
    ("loop over numbers", 1, "", "N 3 whole fixed: coef", "N 2 whole fixed: [1, 1]", "N 2 whole: [<N>, <N>]"),
    ("loop over eta", 0.5, "steps", "N T whole fixed: eta"),
    ("loop over coordinates", 0.5, "points", "N d whole: <P>"),
    ("loop over a generator", 0.8, "", "N 3: [<N:each>]"),
    ("loop over functions", 2, "objects", "V 2 whole fixed: fns"),
    ("loop over combinations", 1, "objects", "V 2 whole fixed: [fn_c + ridge(q), linear(u) - 1]"),
    ("loop over sets", 1, "objects", "R 2 whole fixed: sets"),
    ("loop over operators", 1, "objects", "M 2 whole fixed: ops"),
    ("loop over Z", 2, "Z", "L Z whole fixed: Z"),
    ("loop over S", 4, "data", "L n whole: S"),
    ("loop over S in the algorithm", 5, "data draws", "L n whole: S"),
    ("loop over S2", 2, "data pair", "L n whole: S2"),
    ("loop over a slice of S", 1.5, "data", "L n: S[1:]", "L n whole: S[:<K> + 1]"),
    ("loop over a filtered S", 1.5, "data", "L n: [own for own in S if own(u) > 1 / 7]"),
    ("loop over counts", 0.7, "data", "N Z whole: counts"),
    ("loop over path", 1.5, "history", "P T whole: path", "P T whole: path[1:]"),
    ("loop over drawn", 1, "history losses", "L T whole: drawn"),
    ("loop over path in a table", 0.5, "step", "P T whole: path"),
    ("loop over a local list", 4, "list", "N 2 whole: entries"),
)
# fmt: on
