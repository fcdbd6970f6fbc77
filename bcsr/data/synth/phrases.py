"""What synthetic lines say: prose, amounts, labels, codes and number plates."""

# ruff: noqa: RUF001

import re
import string
import unicodedata
from collections.abc import Callable
from random import Random

from bcsr.text.charset import Charset

from .languages import LANGUAGES, Vocabulary, vocabulary


def _options(text: str) -> list[str]:
    return re.split(r"\s*\n\s*| {2,}", text.strip())


# Options are two spaces apart. In each, {name} is drawn in turn from the options of that name, or
# is a word: {w} plain, {W} capitalised, {U} in capitals, {a} in ASCII. A name made of signs
# stands for a character from the pool of each.
_POOLS = {
    "#": string.digits,
    "+": string.digits[1:],
    "@": string.ascii_uppercase,
    "*": string.ascii_uppercase + string.digits * 2,
    "x": string.digits + "abcdef",
    "X": string.digits + "ABCDEF",
    "?": string.ascii_letters + string.digits,
    "!": "II11OO00QDS5B8Z2G6",  # Told apart by their shapes alone.
    "~": string.ascii_lowercase,
}
_PATTERNS = {
    "n": "{#}  {+}  {+}  {+}{#}  {+}{#}  {+}{##}",
    "big": "{n},{###}  {n},{###}  {n}.{###}  {n} {###}  {n},{###},{###}  {+}{###}  {n}'{###}",
    "number": """{n}.{##}  {n}.{##}  {n}.{##}  {n}.{#}0  {n}.00  {n},{##}  {n},{##}  {n},{#}0  {n}
        {n}.{#}  {n},{###}.{##}  {n},{###}.{##}  {n}.{###},{##}  {n} {###},{##}  {big}  0.{##}
        0.{###}  {n}.99  {n},{#}  {+}{###}.{##}  .{##}""",
    "currency": "$  $  $  €  €  €  £  £  £  ¥  RM  R$",
    "iso": "EUR  USD  GBP  CHF  RM  kr  zł  Kč  Ft  SEK  lei  TL",
    "unit": """kg  g  mg  ml  mL  l  L  cl  oz  lb  mm  cm  m  km  m²  m³  km/h  mph  °C  °F  V  A
        W  kWh  Hz  GB  MB  µm  µg  kcal  pcs  min  h  ms  px  mAh  bar  %""",
    "amount": """{number}  {number}  {number}  {number}  {number}  {currency}{number}  -{number}
        {currency}{number}  {currency}{number}  {currency} {number}  {number} €  {number}€  {#}  {n}
        {number} {iso}  {iso} {number}  -{currency}{number}  {currency}-{number}  -{number}  {#}
        +{number}  ({number})  {number}-  {n}%  {n}.{#}%  -{n}%  {n},{#} %  {n} {unit}  {n}{unit}
        {n}.{#} {unit}  {number} {@}  {+} x {number}  {+} @ {number}  {number}/kg  *{number}
        {#} {#} {#}  {n} {n}  {+} {number} {number}
        {rare}""",
    "rare": """{n}°  {n}.{#}°C  -{+}°C  ±{n}.{#}  {n} ± {#}  {n}×{n}  {n} × {n}  {n} ÷ {+}  {n}¢
        {+}½  ¼  ¾  ½  {n} m²  {+}º  {+}ª  nº {n}  N° {n}  § {n}  {n}–{n}  {n},-  <{n}  >{number}
        ~{n}  {n} + {n} = {n}  {+}/{+}  {n}"  {n}^{+}""",
    "day": "0{+}  1{#}  2{#}  30  31  {+}",
    "month": "0{+}  0{+}  0{+}  10  11  12",
    "Month": """Jan  Feb  March  Apr  May  June  Jul  Aug  Sept  Oct  Nov  December  JAN  MAR  OCT
        DEC""",
    "year": "19{##}  20{##}  201{#}  202{#}  202{#}",
    "sixty": "0{#}  1{#}  2{#}  3{#}  4{#}  5{#}",
    "time": """{day}:{sixty}  {day}:{sixty}:{sixty}  {+}:{sixty} PM  {month}:{sixty} AM
        {+}:{sixty}pm  {day}h{sixty}""",
    "date": """{day}/{month}/{year}  {month}/{day}/{##}  {day}.{month}.{year}  {year}-{month}-{day}
        {day}-{month}-{##}  {day} {Month} {year}  {Month} {day}, {year}  {month}/{##}""",
    "phone": """({###}) {###}-{####}  {###}-{###}-{####}  +{+}{#} {###} {###} {####}
        0{#}-{####} {####}  0{#} {##} {##} {##} {##}  +{+}{#} (0){##} {######}
        1-800-{###}-{####}""",
    "host": """{a}.com  {a}{a}.com  {a}.org  {a}.net  {a}-{a}.de  {a}.co.uk  {a}.fr  {a}.io
        {a}.{~~}""",
    "web": """www.{host}  https://{host}  http://www.{host}/{a}  {host}/{a}?id={n}&{~}={#}
        {a}@{host}  {a}.{a}@{host}  {a}_{~}{##}@{host}  info@{host}  @{a}_{a}  #{a}  {n}.{n}.{n}.{n}
        {host}/{??????}""",
    "source": """/{a}/{a}/{a}.{~~~}  C:\\{W}\\{a}  {a}_{a}.{~~~}  {a}({a}, {n});  {a}[{~}] = {n}
        v{#}.{n}.{#}  --{a}={a}  <{a}>  </{a}>  {a}.{a}()  if ({a} != {n}) {  "{a}": {n},
        $ {a} -{~} | {a}  `{a}`  {~} += {a} * {#}  }  {a} -> {a}  {a}{W}  ~/{a}  # {w}  {U}_{U}
        {a} && {a}  {{a}}""",
    "identifier": """{a}{#}  {a}1  {a}{+}  {W}{+}  {~}{#}  {~~~}1  {a}_{a}  {a}_{a}  {a}{#}_{a}
        {U}_{U}  {a}_{a}()  {a}()  {a}({+})  {a}({~})  {a}{W}  {W}{W}  {a}.{a}  {a}.{~~~}  {a}-{a}
        --{a}  -{~}  /{a}/{a}  __{a}__  '{~}'  "{a}"  {~~~}  {~~~~~~}  {@@@}  {a}{#}{~}
        {ordinal}""",
    "ordinal": "1st  2nd  3rd  {+}th  1{#}th  21st  1er  {+}e",
    "serial": """{********}  {****}-{****}-{****}  {@@}{######}  {@@@}-{#####}  {#############}
        {######}  {@}{##}-{###}{@}  {####} {####} {####}  {@@}{##} {####} {####} {##}
        {XX}:{XX}:{XX}:{XX}  0x{XXXX}  {xxxxxxxx}-{xxxx}  {????????}  {?????}  S/N: {*********}
        #{#####}  {###}-{#}-{#####}  {@@}/{####}/{###}  000{####}  {#}00{#}00{##}  XXXX{####}
        ****{####}  {*****}  {#} {######}  {@@}<<{@@@@}<{###}<<<  ({######}-{@})  {************}
        {@}{####}  {!}{####}  {*!*!!*}  {##}{!}{##}{!}  {@!@}-{!#!#}  {@}{#}{@} {#}{@}{#}""",
    "street": "St  St.  Street  Road  Rd  Ave  Avenue  Lane  Blvd.",
    "address": """{n} {W} {street}  {n} {W} {street}, {W}  {W}straße {n}  {n}, rue {W}  {#####} {W}
        {W}, {@@} {#####}  {@@}{+} {+}{@@}  Via {W}, {n}  P.O. Box {n}  No. {n}, {W} {n}/{+}""",
    "code": """{serial}  {serial}  {serial}  {serial}  {date}  {date}  {time}  {date} {time}
        {phone}  {web}  {web}  {address}  {source}  {identifier}""",
    "plate": """{@@}{##} {@@@}  {@@}-{###}-{@@}  {@@} {###}{@@}  {@} {@@} {####}  {@@} {@@} {###}
        {####} {@@@}  {@@@}-{####}  {@@@} {####}  {@@@} {###}  {+}{@@@}{###}  {##}-{@@@}-{+}
        {###} {@@@}  {@@@}{#}{@}{##}  {@@} {#####}  {+}{@}{#} {####}  {+}-{@@@}-{###}
        {@@}-{###}{@@}  {******}  {***} {***}  {@@} {##} {@@} {####}  {@@@} {##}{**}  {*******}
        {@}{##} {@@@}  {@@@}-{####}  {@@@}{####}  {@@} {###} {@@}  {@@}-{##}-{@@}  {@@}{####}{@@}
        {@@}{+} {####}  {###}-{****}  {@@!} {#!##}  {@}-{###}-{@@}  {####}-{@@}  {@}{######}""",
    "reading": """{n}.{#}  {n}.{##}  {#}.{###}  {####}  {######}  {day}:{sixty}  -{n}.{#}  {n}
        0{####}.{#}  {day}:{sixty}:{sixty}  {day}-{month}  {##} {##}""",
    "field": """Total  TOTAL  Subtotal  Tax  VAT  Cash  Change  Qty  Price  Amount  Date  Time  Tel
        Fax  Invoice No.  Name  Address  Order  Item  Discount  Balance  Card  Ref.  No.  ID  Page
        E-mail  MwSt.  TVA  IVA  LOT  EXP  Model  {W}  {W}  {W}  {W} {w}  {W} {W}  {U}  {U}""",
    "name": "{W}  {W}  {W} {w}  {W} {W}  {U}  {U} {U}  {W} {w} {w}  {U} {U} {U}  {W} {W} {W}",
    "label": """{name}  {name}  {name}  {name}  {field}  {field}:  {field}: {amount}
        {field} {amount}  {field}: {code}  {field} : {code}  {field}: {name}  {+} {name}
        {+} x {name}  {name} {amount}  {+}x {name} {number}  {name} {n}{unit}  {W} & {W}  {W}/{W}
        {name}...  {name} ({n})  {n}. {name}  {+}.{+} {name}  ({~}) {name}  {@}. {W}  {W}-{W}
        {@@@} {U} {@@}  {W} {@}  {ornate}  {ornate}""",
    "ornate": """© {year} {W}  {W}®  {W}™  • {name}  {W} · {W}  {W} | {W}  {W} – {W}  {W} - {W}
        - {name}  * {U} *  {W} > {W}  [{W}]  {W} (%)  {W}*  {W} + {W}  {W} — {w}  « {W} »
        {W} / {W}  : {name}  : {amount}  : {code}  {field} :  {U} # {n}""",
}
_GRAMMAR = {name: _options(options) for name, options in _PATTERNS.items()}
_SLOT = re.compile(r"\{(\w+|[#+@*?~!]+)\}")
_STOPS = _options(",  ,  ,  ,  ,  ,  ,  .  .  .  .  .  :  ;  !  ?  ...")
_ASIDES = _options("({})  ({})  \"{}\"  “{}”  '{}'  ‘{}’  [{}]  – {}  — {}  - {}  ({}  {})")
_LOCAL_ASIDES = {
    **dict.fromkeys(["de", "cs", "pl", "hu", "ro"], ("„{}“", "„{}”", "»{}«")),
    **dict.fromkeys(["it", "pt"], ("«{}»",)),
    "fr": ("« {} »", "{} ?", "{} !", "{} :", "l'{}", "d’{}", "qu'{}", "L’{}"),
    "es": ("¿{}?", "¿{}?", "¡{}!", "«{}»"),
}
_ATTEMPTS = 200


class PhraseSampler:
    """Draws texts within an alphabet. None is empty, and spaces come singly, between words."""

    def __init__(self, alphabet: Charset) -> None:
        self._alphabet = alphabet
        self._symbols = alphabet.characters.replace(" ", "")
        self._variants: dict[str, list[str]] = {}
        for character in self._symbols:
            base = unicodedata.normalize("NFD", character)[0]
            if base != character and character.islower():
                self._variants.setdefault(base, []).append(character)
        self._letters = [c for c in self._symbols if c.islower() and not c.isascii()]

    def __call__(self, rng: Random) -> str:
        """A line of any kind."""
        kind = rng.choices([None, self.label, self.amount, self.code], (46, 27, 10, 17))[0]
        return kind(rng) if kind else self.prose(rng, rng.randint(2, 6))

    def prose(self, rng: Random, words: int) -> str:
        """About this many words of running text in one language, with punctuation."""
        return self._draw(lambda language: self._prose(language, words, rng), rng)

    def amount(self, rng: Random) -> str:
        """A price, a quantity or a lone number."""
        return self._pattern("amount", rng)

    def label(self, rng: Random) -> str:
        """An item on a receipt, a field of a form, or the text of a menu or button."""
        return self._pattern("label", rng)

    def code(self, rng: Random) -> str:
        """A serial, date, time, phone number, URL, e-mail or postal address, or source code."""
        return self._pattern("code", rng)

    def plate(self, rng: Random) -> str:
        """A vehicle's registration."""
        return self._pattern("plate", rng)

    def reading(self, rng: Random) -> str:
        """What a meter or a clock shows."""
        return self._pattern("reading", rng)

    def _pattern(self, name: str, rng: Random) -> str:
        return self._draw(lambda language: self._expand(name, language, rng), rng)

    def _draw(self, write: Callable[[Vocabulary], str], rng: Random) -> str:
        """The first text that fits the alphabet or, if few do, random characters."""
        for _ in range(_ATTEMPTS):
            (language,) = rng.choices(list(LANGUAGES), list(LANGUAGES.values()))
            words = vocabulary(language, self._alphabet.characters)
            if words.words and not self._alphabet.missing(text := write(words)):
                return text
        return "".join(rng.choices(self._symbols, k=rng.randint(1, 8)))

    def _expand(self, name: str, language: Vocabulary, rng: Random) -> str:
        if name in _GRAMMAR:
            pattern = rng.choice(_GRAMMAR[name])
            return _SLOT.sub(lambda slot: self._expand(slot[1], language, rng), pattern)
        if name[0] in _POOLS:
            return "".join(rng.choice(_POOLS[sign]) for sign in name)
        word = self._word(language, rng) if rng.random() < 0.6 else rng.choice(language.words)
        if name == "a":
            return re.sub("[^a-z]", "", unicodedata.normalize("NFD", word))[:9] or "x"
        return word if name == "w" else {"W": language.capitalise, "U": language.upper}[name](word)

    def _word(self, language: Vocabulary, rng: Random) -> str:
        kind = rng.random()
        if kind > 0.4:
            return language.common(rng)
        word = language.accented(rng)
        if kind < 0.03 and self._letters and language.language != "en":
            # Letters that no list has, and accents that cannot be guessed from the word.
            i = rng.randrange(len(word))
            letters = self._variants.get(word[i], self._letters)
            return word[:i] + rng.choice(letters) + word[i + 1 :]
        return word

    def _prose(self, language: Vocabulary, count: int, rng: Random) -> str:
        asides = [*_ASIDES, *_LOCAL_ASIDES.get(language.language, ()) * 3]
        titles = rng.choice([0.06, 0.06, 0.06, 0.25, 0.9])
        words, starts, technical = [], rng.random() < 0.4, rng.choice([0, 0, 0, 0.3])
        for _ in range(max(count, 1)):
            word, kind = self._word(language, rng), rng.random()
            if starts or rng.random() < titles:
                word = language.capitalise(word)
            if rng.random() < technical:
                word = self._expand("identifier", language, rng)
            elif kind < 0.05:
                word = self._expand(rng.choice(["n", "year", "amount", "U"]), language, rng)
            elif kind < 0.08:
                word += rng.choice("---/") + language.common(rng)
            elif kind < 0.15:
                word = rng.choice(asides).format(word)
            if rng.random() < 0.17:
                word += rng.choice(_STOPS)
            starts = word[-1] in ".!?"
            words.append(word)
        text = " ".join(words) + ("-" if rng.random() < 0.02 and word.isalpha() else "")
        return language.upper(text) if rng.random() < 0.14 else text
