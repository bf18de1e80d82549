"""From text to the tokens that are searched: words, cut down to their stems in the text's own language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import Stemmer

# Scripts that are searched by the character.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
MARKS = "\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0f71-\u0fbc"  # which are part of a word, though not of \w
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]|[{MARKS}]){{1,64}}")
ASCII_WORD = re.compile("[a-z0-9]{1,64}")
CAMEL_CASE = re.compile(r"(?<![A-Za-z])[A-Za-z]{0,60}[a-z][A-Z][A-Za-z]*")
# Arabic and Hebrew are written with or without vowels, Persian with either form of two letters, and
# Turkish has an i with and without its dot.
SPELLINGS = {"\u06cc": "\u064a", "\u06a9": "\u0643"}
VARIANT = re.compile("[\u0307\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u0670\u06a9\u06cc]")
ACCENT = re.compile("[\u0300-\u036f]")
PLAIN_LETTERS = str.maketrans({"ß": "ss", "ł": "l", "ø": "o", "\u0131": "i"})

ENGLISH = "english"
# The commonest words of each language in the Latin script. They tell which one a text is in.
_COMMON = {
    ENGLISH: """a about after all also am an and any are as at be been before but by can could d did do does
        for from had has have he her here him his how i if in into is it its just ll m me much my no not of on
        or our re s she should so some t than that the their them then there these they this those to too us
        ve very was we were what when where which who why will with would you your""",
    "german": """aber am an auch auf aus bei das dem den der des die ein eine einen er es für gegen habe hat
        ich ihr ihre im in ist kann kein keine mein meine mit nach nicht oder sein seine sich sie sind und von
        war was werden wie wir wird zu zum zur""",
    "french": """à a au aux avec ce ces comment d dans de des du elle en est et il j je l la le les ma mes mon
        ne nous on ou par pas pour qu que quel qui sa se ses son sont sur un une vous""",
    "spanish": """a al como cómo con de del el ella en es está la las le lo los me mi mis no para pero por que
        qué se son su sus tiene un una y""",
    "portuguese": """a à ao as com como da das de do dos e é ela ele em meu minha na nas não no nos o os para
        por que são se seu sua tem um uma""",
    "italian": """a al alla che come con da dei del della di e è gli ha i il in l la le mio nel non per si
        sono sua suo un una""",
    "dutch": """aan bij dat de die een en haar heeft het hij hoe ik in is met mijn naar niet of op te van voor
        wat wordt zij zijn""",
    "swedish": "är att av de den det en ett för från han har hon hur i inte jag med och om på som till vad",
    "danish": "af at de den det en er et for fra han har hun hvad i ikke jeg med og om på som til",
    "norwegian": "å at av de den det en er et for fra han har hun hva i ikke jeg med og om på som til",
    "finnish": "ei että hän ja jos kanssa kun mikä miten mutta ole oli on ovat se tai tämä",
    "polish": "czy dla do i jak jest ma na nie od oraz po przez są się to w z za że",
    "czech": "a do jak jako je jsou k má na nebo není o od pro s se to v ve z že",
    "turkish": "ama bir bu çok da daha de değil gibi için ile mi nasıl ne olarak var ve veya",  # noqa: RUF001
}
COMMON_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}
# A word in any other script is stemmed as that script's commonest language, wherever it stands.
SCRIPTS = {
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
    "ARMENIAN": "armenian",
}


def split(text: str) -> list[str]:
    if text.isascii():
        return ASCII_WORD.findall(text.lower())
    plain = unicodedata.normalize("NFKC", text).lower()
    return WORD.findall(VARIANT.sub(lambda found: SPELLINGS.get(found[0], ""), plain))


def parts_in(text: str) -> list[str]:
    """The parts of the camel-case words, which are searched both whole and in parts."""
    if not re.search("[a-z][A-Z]", text):
        return []
    return split(re.sub("(?<=[a-z])(?=[A-Z])", " ", " ".join(CAMEL_CASE.findall(text))))


def language_of(words: list[str], at_least: int = 1) -> str:
    """English, unless the words include more of another language's common ones."""
    counts = Counter(words)
    found = {
        language: sum(min(counts[word], 3) for word in common.intersection(counts))
        for language, common in COMMON_WORDS.items()
    }
    best = max(found, key=found.__getitem__)
    return best if found[best] >= at_least else ENGLISH


def tokens_of(title: str, body: str) -> tuple[list[str], list[str], str]:
    """Return the tokens of both, and their language. Other spellings come last, to keep phrases whole."""
    words = split(body)
    language = language_of(words or split(title))

    def tokens(text: str, words: list[str]) -> list[str]:
        bare = [] if text.isascii() else [plain for each in words if (plain := unaccented(each)) != each]
        stems = [stem(each, language) for each in [*words, *parts_in(text)]]
        return [*stems, *sorted({stem(each, language) for each in bare}.difference(stems))]

    return tokens(title, split(title)), tokens(body, words), language


def forms_of(word: str, languages: Iterable[str]) -> set[str]:
    """The tokens that a query's word matches, among texts in these languages."""
    return {stem(each, language) for language in languages for each in (word, unaccented(word))}


@lru_cache(maxsize=50_000)
def stem(word: str, language: str) -> str:
    """A stem names its language unless that is English, or "corner", read as German, would find "corn"."""
    script = unicodedata.name(word[0], "").partition(" ")[0]
    if script != "LATIN":
        return (Stemmer.Stemmer(SCRIPTS[script], 0).stemWord(word) if script in SCRIPTS else "") or word
    cut = unaccented(Stemmer.Stemmer(language, 0).stemWord(word) or word)
    return cut if language == ENGLISH else f"{cut}_{language[:3]}"


def unaccented(word: str) -> str:
    if word.isascii() or not ("a" <= word[0] < "\u0250" or "\u1e00" <= word[0] < "\u1f00"):
        return word
    return ACCENT.sub("", unicodedata.normalize("NFD", word)).translate(PLAIN_LETTERS)
