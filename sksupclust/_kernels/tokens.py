"""Cut texts into hashed tokens, and number those. Stored models keep these hashes."""

from typing import Any

import numpy as np

from sksupclust._kernels import kernel

#: The kinds of token. Each value's tokens lie together, one kind after another.
WORDS, TRIGRAMS, ITEMS, CODES, CODE_TRIGRAMS, WHOLE = range(6)
N_KINDS = 6

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SPACE, _COMMA = 32, 44
_SHORTEST_CODE = 3
MOST_PIECES = 32  # of one value
_FIRST_IDEOGRAPH = 0x2E80
_CRC_START = 0xFFFFFFFF
_CRC_TABLE = np.arange(256)
for _ in range(8):
    _CRC_TABLE = (_CRC_TABLE >> 1) ^ (0xEDB88320 * (_CRC_TABLE & 1))


@kernel
def _is_separator(point: int) -> bool:
    """Recognise what ``_columns.tokens.squeeze`` removes."""
    if point < 128:
        is_letter = 97 <= point <= 122 or 65 <= point <= 90
        return not (is_letter or 48 <= point <= 57)
    return (
        0xA1 <= point <= 0xBF or 0x2000 <= point <= 0x206F or 0x3000 <= point <= 0x3004
    )


@kernel
def _crc(chars: Any, start: int, end: int, squeezed: bool) -> int:
    """Return the CRC-32 of some characters in UTF-8, or of all but their separators."""
    crc = _CRC_START
    for at in range(start, end):
        point = np.int64(chars[at])
        if squeezed and _is_separator(point):
            continue
        n_more = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)
        byte = point >> 6 * n_more | 0xFF80 >> n_more if n_more else point
        for left in range(n_more, -1, -1):
            crc = _CRC_TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
            byte = 0x80 | point >> 6 * max(left - 1, 0) & 0x3F
    return crc ^ _CRC_START


@kernel
def _count_letters(chars: Any, start: int, end: int) -> tuple[int, int]:
    """Count the characters that are no separators, and the digits among those."""
    n_letters = n_digits = 0
    for at in range(start, end):
        n_letters += not _is_separator(np.int64(chars[at]))
        n_digits += 48 <= chars[at] <= 57
    return n_letters, n_digits


@kernel
def _add_trigrams(chars: Any, start: int, end: int, hashes: Any, count: int) -> int:
    """Hash each three consecutive characters, without separators unless all are."""
    squeezed = _count_letters(chars, start, end)[0] > 0
    packed, length = np.uint64(_SPACE), 1
    for at in range(start, end + 1):
        point = np.int64(chars[at]) if at < end else _SPACE
        if at == end or not (squeezed and _is_separator(point)):
            packed = (packed << np.uint64(21) | np.uint64(point)) & np.uint64(2**63 - 1)
            length += 1
            if length >= 3:
                hashes[count] = packed * _MULTIPLIER >> np.uint64(32)
                count += 1
    return count


@kernel
def _add_pieces(
    chars: Any, start: int, end: int, kind: int, hashes: Any, count: int
) -> int:
    """Hash the pieces between spaces, or for a list's items between commas."""
    first = start
    for at in range(start, end + 1):
        if at < end and chars[at] != (_COMMA if kind == ITEMS else _SPACE):
            continue
        n_letters, n_digits = _count_letters(chars, first, at)
        is_code = n_digits > 0 and n_letters >= _SHORTEST_CODE
        if kind == CODE_TRIGRAMS and is_code:
            count = _add_trigrams(chars, first, at, hashes, count)
        elif (
            (kind == CODES and is_code)
            or (kind == ITEMS and n_letters > 0)
            or (kind == WORDS and 0 < n_letters < at - first)  # such as "kdl-40z"
        ):
            hashes[count] = _crc(chars, first, at, kind != ITEMS)
            count += 1
        first = at + 1
    return count


@kernel
def hash_tokens(
    chars: Any, starts: Any, wanted: Any, is_initial: Any, hashes: Any, sizes: Any
) -> Any:
    """Hash the ``wanted`` kinds of token of some values; return their number.

    Each value has two texts: its spelling, and its items with commas between them.
    """
    count: Any = np.int64(0)  # not a literal, for which each helper would compile again
    for value in range(len(wanted)):
        start = starts[2 * value]
        end = starts[2 * value + 1]
        items_end = starts[2 * value + 2]
        for kind in range(N_KINDS):
            before = count
            if not wanted[value] >> kind & 1 or start == end:
                pass
            elif kind == WHOLE:
                hashes[count] = _crc(chars, start, end, kind != WHOLE)
                count += 1
            elif kind == TRIGRAMS:
                count = _add_trigrams(chars, start, end, hashes, count)
            elif kind == ITEMS:
                count = _add_pieces(chars, end, items_end, kind, hashes, count)
            else:
                count = _add_pieces(chars, start, end, kind, hashes, count)
                first = start
                for at in range(start, end + 1 if kind == WORDS else start):
                    if at == end or _is_separator(np.int64(chars[at])):
                        if at > first:
                            is_initial[first] = True
                            hashes[count] = _crc(chars, first, at, kind != WORDS)
                            count += 1
                        first = at + 1
            sizes[value * N_KINDS + kind] = count - before
    return count


@kernel
def _find_slot(table: Any, keys: Any, key: Any) -> Any:
    """Find a key's place in a hash table that holds 0, or a key's position plus 1."""
    mask = np.uint64(len(table) - 1)
    slot = key * _MULTIPLIER >> np.uint64(32) & mask
    while table[slot] and keys[table[slot] - 1] != key:
        slot = slot + np.uint64(1) & mask
    return slot


@kernel
def number_tokens(
    hashes: Any,
    ends: Any,
    column: Any,
    n_holders: Any,
    keys: Any,
    counts: Any,
    last: Any,
) -> int:
    """Replace hashes by ids, one for each kind, column and hash; return their number.

    A token that a value repeats is dropped, and ``ends`` is corrected. For each id,
    this fills in its key and the rows that hold it.
    """
    n_ids, kept, start = 0, 0, 0
    table = np.zeros(1024, np.int32)  # grown as needed, so that it stays in the cache
    for segment in range(len(ends) - 1):
        while 3 * (n_ids + ends[segment + 1] - start) > len(table):
            table = np.zeros(2 * len(table), np.int32)
            for token in range(n_ids):
                table[_find_slot(table, keys, keys[token])] = token + 1
        value, kind = divmod(segment, N_KINDS)
        prefix = np.uint64(kind << 56 | np.int64(column[value]) << 32)
        for at in range(start, ends[segment + 1]):
            key = prefix | np.uint64(hashes[at])
            slot = _find_slot(table, keys, key)
            if not table[slot]:
                keys[n_ids], counts[n_ids], last[n_ids] = key, 0, -1
                n_ids += 1
                table[slot] = n_ids
            token = table[slot] - 1
            if last[token] != value:
                last[token], hashes[kept] = value, token
                counts[token] += n_holders[value]
                kept += 1
        start, ends[segment + 1] = ends[segment + 1], kept
    return n_ids


@kernel
def count_rows(
    values: Any, ends: Any, ids: Any, pooled: Any, counts: Any, last: Any
) -> None:
    """Count the rows that hold each pooled word, trigram and code, in any column."""
    for row in range(len(values)):
        for column in range(values.shape[1]):
            if values[row, column] >= 0:
                first = values[row, column] * N_KINDS
                for at in range(ends[first], ends[first + CODE_TRIGRAMS]):
                    token = pooled[ids[at]]
                    counts[token] += last[token] != row + 1
                    last[token] = row + 1


@kernel
def _read_roman(chars: Any, start: int, end: int) -> int:
    """Return the value of a numeral of i, v and x, or 0 if it is none."""
    total = largest = 0
    for at in range(end - 1, start - 1, -1):
        digit = (chars[at] == 105) + 5 * (chars[at] == 118) + 10 * (chars[at] == 120)
        if not digit:
            return 0
        total += digit if digit >= largest else -digit
        largest = max(largest, digit)
    return max(total, 0)


@kernel
def list_pieces(chars: Any, starts: Any, is_wanted: Any, ends: Any, out: Any) -> int:
    """Cut the wanted values into runs of letters, of digits, and single ideographs.

    ``ends`` is int64 (values + 1,), and gets where each value's pieces end. ``out`` is
    int64 (pieces, 6), and gets a piece's start and length, its hash, its word's hash,
    a bit for each of its characters, and flags: 1 for a number, 2 inside brackets.
    """
    count = 0
    for value in range(len(is_wanted)):
        at, end = starts[2 * value], starts[2 * value + 1]
        depth, word_end, word = 0, at, 0
        while is_wanted[value] and at < end and count - ends[value] < MOST_PIECES:
            first, at = at, at + 1
            if _is_separator(np.int64(chars[first])):
                depth += int(chars[first] == 40) - int(chars[first] == 41)
                continue
            if first >= word_end:
                word_end = first
                while word_end < end and not _is_separator(np.int64(chars[word_end])):
                    word_end += 1
                word = _crc(chars, first, word_end, first < 0)
            is_digit = 48 <= chars[first] <= 57
            while (
                at < word_end
                and max(chars[first], chars[at]) < _FIRST_IDEOGRAPH
                and is_digit == (48 <= chars[at] <= 57)
            ):
                at += 1
            number, letters = -1, 0
            for place in range(first, at):
                letters |= 1 << chars[place] % 61
                if is_digit:
                    number = (10 * max(number, 0) + chars[place] - 48) % 2**31
            # A lone letter at the start is an initial.
            if (
                not is_digit
                and at - first <= 5
                and (at - first > 1 or count > ends[value])
            ):
                number = _read_roman(chars, first, at) or -1
            out[count, 0], out[count, 1], out[count, 3] = first, at - first, word
            out[count, 2] = (
                -1 - number if number >= 0 else _crc(chars, first, at, first < 0)
            )
            out[count, 4], out[count, 5] = letters, (number >= 0) + 2 * (depth > 0)
            count += 1
        ends[value + 1] = count
    return count
