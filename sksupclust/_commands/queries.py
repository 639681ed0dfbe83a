"""The commands on a register that exists."""

from argparse import Namespace

from sksupclust._commands.inputs import name_columns, read_layout
from sksupclust._commands.output import check_outputs, print_table, write_summaries
from sksupclust._files.read import read_table
from sksupclust._files.review_sheet import read_review_sheet, write_review_sheet
from sksupclust._files.write import Style, write_table
from sksupclust.register import Register


def export(args: Namespace) -> None:
    """Write a register's rows, its master rows or its report."""
    if not (args.out or args.entities or args.report):
        raise ValueError("Say what to write: --out, --entities or --report.")
    check_outputs([args.out, args.entities], args.report, [args.register])
    with Register(args.register) as register:
        if args.out:
            records = register.records()
            write_table(
                records.assign(confidence=records.confidence.round(3)), args.out
            )
        print(write_summaries(register, args, Style()), end="")


def delete(args: Namespace) -> None:
    """Delete the rows whose keys a file lists."""
    table = read_table(args.file, read_layout(args))
    with Register(args.register) as register:
        if args.no_header and table.shape[1] == len(register.key):
            table = table.set_axis(register.key, axis=1)
        names = name_columns(table, "The register's key", register.key)
        print(f"{len(register.delete(table[names])):,} rows were deleted.")


def review(args: Namespace) -> None:
    """Write a sheet of pairs."""
    check_outputs([args.out], None, [args.register])
    if args.out.exists():
        raise ValueError(f"{args.out} exists, and may hold answers. Give a new name.")
    with Register(args.register) as register:
        sheet = register.review(args.n or (200 if args.audit else 50), args.audit)
        types = register.column_types_
    compared = [name for name in types if types[name] not in ("ignore", "source")]
    write_review_sheet(sheet, compared, register.key, args.out)
    print(
        f"Write yes or no in the first column of these {len(sheet)} pairs, then teach."
    )


def teach(args: Namespace) -> None:
    """Take in a sheet, and say what it changed and what the latest audit measured."""
    with Register(args.register) as register:
        changes = register.teach(read_review_sheet(args.sheet_file, read_layout(args)))
        print(
            f"{changes.attrs['answers']:,} answers were read, and {len(changes):,} "
            "rows changed their entity."
        )
        try:
            quality = register.quality()
        except ValueError:  # there has been no audit
            return
    print("\nThe latest audit, with 95% intervals:")
    print_table(quality.round(3).reset_index(names=""))
    print("Recall counts only missed pairs that the model finds possible.")


def search(args: Namespace) -> None:
    """Print the likely entities of a record."""
    with Register(args.register) as register:
        found = register.search(dict(args.record), threshold=args.threshold)
    if found.empty:
        print("No entity matches.")
    else:
        print_table(found.round(3))


def explain(args: Namespace) -> None:
    """Print the weights of a pair."""
    with Register(args.register) as register:
        keys = (tuple(key.split(",", len(register.key) - 1)) for key in args.keys)
        table = register.explain(*keys)
    print_table(
        table.assign(weight=table.weight.map("{:+.1f}".format)).reset_index(
            names="column"
        )
    )
