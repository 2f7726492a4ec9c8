"""The layout of a character table, which directs the scanner.

A table has one uint32 entry a code point: the flags below, and above them the folded code point.
ASCII must fold to ASCII, and no character may fold to one over 1.5 times its size in UTF-8.
"""

# What a character does. With neither flag, it separates tokens.
WORD = 1  # starts or continues a run
SINGLE = 2  # is a token by itself
KIND = WORD | SINGLE
# What its neighbours ask about it.
LETTER = 4
CASED = 8
CASE_IGNORABLE = 16
UNSTABLE = 32  # the text around it may need rewriting first: see `normalise`
# At most one of these says that it depends on its neighbours or spans several letters.
SPECIAL = 7 << 6
MARK = 1 << 6  # joins whatever token is open
JOINER = 2 << 6  # stays inside a word
APOSTROPHE = 3 << 6  # stays between letters, unless it ends an elision
SIGMA = 4 << 6  # has another lower case at the end of a word
SPELLED = 5 << 6  # folds to two or three ASCII letters, seven bits each, first letter lowest
GAP = 6 << 6  # among characters, a run of these between two symbols is one space
NOTED = 1 << 9  # means nothing here; a caller can ask whether the text held any

FOLD_SHIFT = 11
FLAGS = (1 << FOLD_SHIFT) - 1
NOT_PLAIN = SPECIAL | UNSTABLE | NOTED
