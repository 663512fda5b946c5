"""Linear programs, handed straight to HiGHS: importing scipy.optimize costs more than solving them."""

from dataclasses import dataclass

import highspy
import numpy as np

from boundcheck.solvers.arrays import Array


@dataclass(frozen=True)
class Vertex:
    x: Array | None
    """None if there is no optimum."""
    is_unbounded: bool = False


def minimise(costs: Array, tops: Array, cells: tuple[Array, Array, Array], target: Array) -> Vertex:
    """Over x from 0 to `tops`, with A x = `target`. `cells` are A's rows, rising columns and entries."""
    rows, columns, entries = cells
    program = highspy.HighsLp()
    program.num_col_, program.num_row_ = len(costs), len(target)
    program.col_cost_, program.col_lower_, program.col_upper_ = costs, np.zeros(len(costs)), tops
    program.row_lower_ = program.row_upper_ = target
    program.a_matrix_.format_ = highspy.MatrixFormat.kColwise
    program.a_matrix_.start_ = np.searchsorted(columns, np.arange(len(costs) + 1)).tolist()
    program.a_matrix_.index_, program.a_matrix_.value_ = rows.tolist(), entries.tolist()
    solver = highspy.Highs()
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("solver", "simplex")
    if solver.passModel(program) == highspy.HighsStatus.kError:
        return Vertex(None)
    solver.run()
    if (status := solver.getModelStatus()) != highspy.HighsModelStatus.kOptimal:
        return Vertex(None, status == highspy.HighsModelStatus.kUnbounded)
    return Vertex(np.array(solver.getSolution().col_value))
