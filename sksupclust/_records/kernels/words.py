"""Match the words of two rows' names, as a reader would.

A word may stand in another place or column, be mistyped, shortened, run together with
the next, or be an acronym of several. Numbers are equal or not.

Shapes: ``values`` is (rows, columns), ``pieces`` is (pieces, 6) as ``list_pieces``
fills it, ``ends`` is (values + 1,), ``rarity`` is (pieces,), and ``out`` is (pairs,
features).
"""

import numpy as np

from sksupclust._kernels import Float32s, Int8s, Int32s, Int64s, UInt32s, kernel

#: Shares go by the words' rarity. "Least" and "most" are of the two rows.
COMPARISONS = (
    "both have words",
    "share matched, least",
    "share matched, most",
    "share equal",
    "share mistyped",
    "share shortened",
    "rarest unmatched, least",
    "rarest unmatched, most",
    "unmatched words, least",
    "unmatched words, most",
    "unmatched numbers, least",
    "unmatched numbers, most",
    "matched numbers",
    "rarity of all matched",
    "rarest matched",
    "first words matched",
    "last words matched",
    "order kept",
    "share of the unmatched in brackets",
    "fewest words",
)
WIDTH = len(COMPARISONS)

_START, _LENGTH, _HASH, _LETTERS, _FLAGS = 0, 1, 2, 4, 5
_NUMBER, _IN_BRACKETS = 1, 2
_UNMATCHED, _EQUAL, _MISTYPED, _SHORTENED = range(4)
_MOST_WORDS, _LONGEST_WORD, _LONGEST_SKIPPED = 32, 24, 3


@kernel
def _count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@kernel
def _rate_spelling(
    chars: UInt32s, pieces: Int64s, short: int, long: int, line: Int64s
) -> float:
    """Return 1 less the share of edits; or a negative rating, for an abbreviation."""
    a, n, b, m = pieces[short, 0], pieces[short, 1], pieces[long, 0], pieces[long, 1]
    lacking = pieces[short, _LETTERS] & ~pieces[long, _LETTERS]
    allowed = min((m + 1) // 4, 3) + (m >= 6 and chars[a] == chars[b])
    if m - n <= allowed and 2 < m <= _LONGEST_WORD and _count_bits(lacking) <= allowed:
        for column in range(n + 1):
            line[column] = column
        for row in range(m):
            diagonal, line[0] = line[0], row + 1
            for column in range(n):
                cost = chars[a + column] != chars[b + row]
                if cost and row and column:  # a swap of neighbours is one edit
                    cost = not (
                        chars[a + column] == chars[b + row - 1]
                        and chars[a + column - 1] == chars[b + row]
                    )
                best = min(diagonal + cost, line[column] + 1, line[column + 1] + 1)
                diagonal, line[column + 1] = line[column + 1], best
        if line[n] <= allowed:
            return 1 - line[n] / m
    if lacking or n == m or chars[a] != chars[b]:
        return 0.0
    used = prefix = 0
    for at in range(m):
        if used < n and chars[b + at] == chars[a + used]:
            used += 1
            prefix += used == at + 1
    if prefix == n:
        return -0.7 if n == 1 else -0.9
    return -0.8 if used == n and n <= 5 else 0.0  # as Ltd and Rd are


@kernel
def _find_run(
    chars: UInt32s, pieces: Int64s, word: int, others: Int64s, first: int, n_others: int
) -> int:
    """Find the end of a run of words that spells one, whole or by initials; or 0."""
    start, length, used, n_used = pieces[word, _START], pieces[word, _LENGTH], 0, 0
    for at in range(first, n_others):
        begin, size = pieces[others[at], _START], pieces[others[at], _LENGTH]
        common = 0
        while (
            common < min(size, length - used)
            and chars[begin + common] == chars[start + used + common]
        ):
            common += 1
        if common:
            used, n_used = used + (size if common == size else 1), n_used + 1
        elif not used or size > _LONGEST_SKIPPED:  # "of" and "the" have no initial
            return 0
        if used == length:
            return at + 1 if n_used > 1 else 0
    return 0


@kernel
def _gather(
    values: Int32s,
    row: int,
    columns: Int64s,
    ends: Int64s,
    pieces: Int64s,
    words: Int64s,
) -> int:
    """List the distinct words that a row has in some columns; return their number."""
    count = 0
    for column in columns:
        value = values[row, column]
        for piece in range(ends[value], ends[value + 1]) if value >= 0 else range(0):
            is_new = count < _MOST_WORDS
            for at in range(count):
                is_new &= pieces[words[at], _HASH] != pieces[piece, _HASH]
            if is_new:
                words[count] = piece
                count += 1
    return count


@kernel
def compare_words(
    values: Int32s,
    columns: Int64s,
    chars: UInt32s,
    ends: Int64s,
    pieces: Int64s,
    rarity: Float32s,
    left: Int32s,
    right: Int32s,
    first_slot: int,
    out: Int8s,
) -> None:
    """Make the ``COMPARISONS`` from ``first_slot`` on, in zeros, with 64 for 1."""
    words = np.empty((2, _MOST_WORDS), np.int64)
    partner = np.empty((2, _MOST_WORDS), np.int64)
    how = np.empty((2, _MOST_WORDS), np.int64)
    rating = np.empty((2, _MOST_WORDS), np.float32)
    line, n = np.empty(_LONGEST_WORD + 1, np.int64), np.zeros(2, np.int64)
    sums, results = np.empty((2, 6), np.float32), np.empty(WIDTH, np.float32)
    of_left, of_right = words[0], words[1]
    for pair in range(len(left)):
        if pair == 0 or left[pair] != left[pair - 1]:
            n[0] = _gather(values, left[pair], columns, ends, pieces, of_left)
        n[1] = _gather(values, right[pair], columns, ends, pieces, of_right)
        if not (n[0] and n[1]):
            continue
        for side in range(2):
            for i in range(n[side]):
                how[side, i], rating[side, i], partner[side, i] = _UNMATCHED, 0, -1
        for i in range(n[0]):
            for j in range(n[1]):
                if pieces[words[0, i], _HASH] == pieces[words[1, j], _HASH]:
                    how[0, i] = how[1, j] = _EQUAL
                    rating[0, i] = rating[1, j] = 1
                    partner[0, i], partner[1, j] = j, i
        for side in range(2):
            for i in range(n[side]):
                word = words[side, i]
                if how[side, i] or pieces[word, _LENGTH] < 2:
                    continue
                for j in range(n[1 - side] - 1):
                    if (
                        how[1 - side, j]
                        or chars[pieces[word, 0]]
                        != chars[pieces[words[1 - side, j], 0]]
                    ):
                        continue
                    stop = _find_run(
                        chars,
                        pieces,
                        word,
                        of_left if side else of_right,
                        j,
                        n[1 - side],
                    )
                    for at in range(j, stop):
                        if not how[1 - side, at]:
                            (
                                how[1 - side, at],
                                rating[1 - side, at],
                                partner[1 - side, at],
                            ) = _SHORTENED, 0.9, i
                    if stop:
                        how[side, i] = _SHORTENED
                        rating[side, i] = 0.9
                        partner[side, i] = j
                        break
        for i in range(n[0]):
            for j in range(0 if how[0, i] == _EQUAL else n[1]):
                short, long = words[0, i], words[1, j]
                if pieces[short, _LENGTH] > pieces[long, _LENGTH]:
                    short, long = long, short
                is_number = (pieces[long, _FLAGS] & _NUMBER) or 48 <= chars[
                    pieces[short, 0]
                ] <= 57
                if how[1, j] == _EQUAL or is_number:
                    continue
                rated = _rate_spelling(chars, pieces, short, long, line)
                kind = _SHORTENED if rated < 0 else _MISTYPED
                if abs(rated) > rating[0, i]:
                    how[0, i], rating[0, i], partner[0, i] = kind, abs(rated), j
                if abs(rated) > rating[1, j]:
                    how[1, j], rating[1, j], partner[1, j] = kind, abs(rated), i

        for at in range(WIDTH):
            results[at] = 0
        n_matched = in_brackets = unmatched = 0.0
        for side in range(2):
            total = matched = rarest = n_words = n_numbers = 0.0
            previous = -1
            for i in range(n[side]):
                weight, flags = rarity[words[side, i]], pieces[words[side, i], _FLAGS]
                total += weight
                if how[side, i]:
                    matched += weight * rating[side, i]
                    results[2 + how[side, i]] += weight
                    results[12] += (flags & _NUMBER) / 4
                    results[14] = max(results[14], weight * (how[side, i] == _EQUAL))
                    results[17] += partner[side, i] >= previous
                    previous, n_matched = partner[side, i], n_matched + 1
                else:
                    unmatched += weight
                    in_brackets += weight * (flags >= _IN_BRACKETS)
                    n_numbers += flags & _NUMBER
                    n_words += 1 - (flags & _NUMBER)
                    rarest = max(rarest, weight)
            sums[side, 0] = matched / total
            sums[side, 1] = rarest
            sums[side, 2] = n_words / (n_words + 2)
            sums[side, 3] = n_numbers / (n_numbers + 0.5)
            sums[side, 4] = total
            sums[side, 5] = matched
            results[15] += rating[side, 0] / 2
            results[16] += rating[side, n[side] - 1] / 2
        results[0] = 1
        for slot, at in ((1, 0), (6, 1), (8, 2), (10, 3)):
            results[slot] = min(sums[0, at], sums[1, at])
            results[slot + 1] = max(sums[0, at], sums[1, at])
        for at in range(3, 6):
            results[at] /= sums[0, 4] + sums[1, 4]
        results[13] = np.sqrt(sums[0, 5] + sums[1, 5]) / 2
        results[17] /= max(n_matched, 1)
        results[18] = in_brackets / max(unmatched, 1e-6)
        results[19] = 1 / min(n[0], n[1])
        for at in range(WIDTH):
            out[pair, first_slot + at] = min(results[at] * 64 + 0.5, 127)
