"""``run()``, in a terminal and in a notebook."""

import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

from sksupclust.active import ActiveLabeler
from tests.record_tables import make_records

X, Y = make_records(30, 0)


def test_run_reads_input_as_a_notebook_gives_it(monkeypatch, capsys):
    labeler, seen = ActiveLabeler(X, random_state=0), []

    def reply(_):
        seen.append(capsys.readouterr().out)
        i, j = (int(word.split()[0]) for word in seen[-1].split("| row ")[1:])
        return "finish" if len(seen) > 22 else " Yes" if Y[i] == Y[j] else "n"

    monkeypatch.setattr("builtins.input", reply)
    labeler.run()
    left, right, same = labeler.judgements_.T
    np.testing.assert_array_equal(same, Y[left] == Y[right])
    assert "22 answers" in seen[-1]
    assert "the last round changed" in seen[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_run_in_a_terminal_that_is_then_killed(tmp_path):
    table = X.assign(name=X.name + "\x1b[2J\x07\x9b\u202e").rename(
        columns={"zip": "z\x1bip"}
    )
    (tmp_path / "table").write_bytes(pickle.dumps(table))
    code = (
        "import pickle, sys; from sksupclust.active import ActiveLabeler as L; "
        "L(pickle.load(open(sys.argv[1], 'rb')), path=sys.argv[2]).run()"
    )
    terminal, child = os.openpty()
    command = [sys.executable, "-c", code, tmp_path / "table", tmp_path / "answers"]
    process = subprocess.Popen(command, stdin=child, stdout=child, stderr=child)
    os.close(child)
    screens = []
    try:
        for keys in ["y", "what", "n", "b", "y", "u", None]:
            screens.append(b"")
            while not screens[-1].endswith(b"[f]inish: "):
                screens[-1] += os.read(terminal, 4096)
            if keys:
                os.write(terminal, f"{keys}\n".encode())
    finally:
        process.send_signal(signal.SIGKILL)
        process.wait()
        os.close(terminal)
    shown = b"".join(screens).decode()
    assert r"\x1b[2J" in shown
    assert not set("\x1b\x07\x9b\u202e") & set(shown)
    assert screens[4].splitlines()[1:] == screens[1].splitlines()[1:]  # after the undo
    assert "3 answers: 2 yes, 0 no, 1 unsure" in shown
    resumed = ActiveLabeler(table, path=tmp_path / "answers")
    assert resumed.judgements_[:, 2].tolist() == [1, 1]
