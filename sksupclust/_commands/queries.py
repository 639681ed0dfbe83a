"""The commands on a register that exists."""

from argparse import Namespace

from sksupclust._commands.output import check_apart, print_table
from sksupclust._files.read import read_table
from sksupclust._files.write import ANY_FORMULA, check_writable, write_table
from sksupclust.register import Register


def review(args: Namespace) -> None:
    """Write a sheet of pairs."""
    check_apart([args.out], [args.register])
    check_writable(args.out)
    if args.out.exists():
        raise ValueError(f"{args.out} exists, and may hold answers. Give a new name.")
    with Register(args.register) as register:
        sheet = register.review(args.n or (200 if args.audit else 50), args.audit)
    write_table(sheet, args.out, ANY_FORMULA)
    print(
        f"Write yes or no in the last column of these {len(sheet)} pairs, then teach."
    )


def teach(args: Namespace) -> None:
    """Take in a sheet, and say what it changed and what the latest audit measured."""
    with Register(args.register) as register:
        sheet = read_table(args.sheet)
        print(f"{len(register.teach(sheet)):,} rows changed their entity.")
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
        found = register.search(dict(args.record))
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
