"""Link the rows of a file to a reference, which is a file or a register."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sksupclust._columns import FREE_TEXT, map_types
from sksupclust._commands.inputs import name_columns, read_layout, read_one, set_options
from sksupclust._commands.output import check_outputs, print_doubt, print_table
from sksupclust._estimators.record import RecordClusterer
from sksupclust._files.read import Layout
from sksupclust._files.write import replace_file, write_table
from sksupclust._linking.link import make_result
from sksupclust._report.page import write_page
from sksupclust._report.results import describe_links
from sksupclust._report.survey import make_survey
from sksupclust._subjects import in_command
from sksupclust.active import _LinkLabeler
from sksupclust.register import Register

_RESULTS = ["match", "probability", "runner_up", "runner_up_probability"]
_PREFIX = "match_"
_SQLITE = b"SQLite format 3\0"


def link(args: Namespace) -> None:
    """Write the file's rows with their matches, and print a summary."""
    check_outputs([args.out], args.report, [args.file, args.reference])
    table, style, _ = read_one(args.file, read_layout(args))
    if {*_RESULTS} <= {*table.columns}:  # the result of an earlier run
        table = table.iloc[:, : table.columns.get_loc("match")]
    reference, shown, key, est = _read_reference(args, read_layout(args))
    est = set_options(est, dict.fromkeys([*table, *reference]), args)
    added = [*_RESULTS, *(_PREFIX + name for name in shown)]
    if taken := [name for name in added if name in table]:
        raise ValueError(
            f"{args.file} has the columns {taken}, as the result will. Rename them."
        )
    features = _read_pairing(args.on, table, reference) if args.on else None
    with in_command(
        {"the table": str(args.file), "the reference": str(args.reference)}
    ):
        labeler = _LinkLabeler(
            table, reference=reference, estimator=est, key=key, features=features
        )
    is_interrupted = False
    try:
        labeler._ask(args.ask or 0)
    except KeyboardInterrupt:  # the answers so far still go into the result
        is_interrupted = True
    linker, model, judged = labeler._linker, labeler._teach(), labeler.judgements_
    links = linker.link(model, judged)
    result = make_result(links, linker.aligned.keys, args.threshold, table).round(3)
    rows = np.where(result.match.isna(), -1, links.rows[:, 0])
    matched = (
        shown.astype(object).reindex(rows).set_axis(table.index).add_prefix(_PREFIX)
    )
    parts = [table, result.iloc[:, :1], matched, result.iloc[:, 1:]]
    write_table(pd.concat(parts, axis=1), args.out, style)
    described = describe_links(linker, model, judged, args.threshold)
    if args.report:
        replace_file(args.report, write_page(make_survey(described)).encode())
    print(f"{described.counts}\n")
    groups = ([" + ".join(names) for names in group] for group in linker.aligned.groups)
    print_table(pd.DataFrame(groups, columns=["column", "compared with"]))
    print_doubt(described.doubt)
    if is_interrupted:
        raise KeyboardInterrupt


def _read_reference(args: Namespace, layout: Layout) -> tuple[Any, Any, Any, Any]:
    """Return what is compared, what is shown of each row, the key and the estimator."""
    if not _is_register(args.reference):
        table = read_one(args.reference, layout).table
        (key,) = name_columns(table, "--key", [args.key]) if args.key else [None]
        return table, table.drop(columns=[key] if key else []), key, RecordClusterer()
    if args.key:
        raise ValueError("A register's matches are its entities, so leave out --key.")
    with Register(args.reference) as register:
        records, types = register.records(), register.column_types_
        masters = register.entities().set_index("entity").loc[records.entity]
        est = register.estimator.set_params(features=None, distinct=None)
    compared = [name for name in types if types[name] not in ("ignore", "source")]
    stated = map_types(est.column_types).items()
    est.set_params(
        column_types={n: t for n, t in stated if n in (*compared, FREE_TEXT)}
    )
    shown = masters.drop(columns="n_records").reset_index(drop=True)
    return records[[*compared, "entity"]], shown, "entity", est


def _is_register(path: Path) -> bool:
    if path.is_dir():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE)) == _SQLITE


def _read_pairing(given: list[str], table: Any, reference: Any) -> Any:
    """Read ``--on`` as ``features``: names, or the reference's name after each."""
    pairs = [(t, "", "") if t in table else t.partition("=") for t in given]
    names = [name_columns(table, "--on", [name])[0] for name, *_ in pairs]
    if not any(equals for _, equals, _ in pairs):
        return names
    features: dict[str, list[str]] = {}
    for name, (*_, other) in zip(names, pairs, strict=True):
        features.setdefault(name, []).extend(
            name_columns(reference, "--on", [other or name])
        )
    return features
